"""The `.story` files of CNN/DailyMail."""

import re

from summarizer.corpus.fields import Fields, Values
from summarizer.corpus.formats.rows import DocumentFormat, decode_text


class StoryFormat(DocumentFormat):
    """An `article`, followed by `highlights` that each start with an `@highlight` line."""

    def parse_document(self, data: bytes, fields: Fields) -> Values:
        article, *highlights = re.split(r"(?m)^@highlight\b", decode_text(data, fields))
        return {"article": article, "highlights": [line.strip() for line in highlights]}
