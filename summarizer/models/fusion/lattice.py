"""The variants of a rewrite request, as paths through the rewriter's tokens."""

from summarizer.models.fusion.compression import Variant, is_person_description
from summarizer.models.fusion.requests import RewriteRequest
from summarizer.models.fusion.settings import Move
from summarizer.models.fusion.tokenizing import LineTokenizer
from summarizer.text.rendering import render_lines


class TokenLattice:
    """The variants of `request` that match the tokens decoded so far, encoded by `tokenizer`."""

    def __init__(self, request: RewriteRequest, tokenizer: LineTokenizer) -> None:
        self._graph, self._period_id = request.graph, tokenizer.period_id
        self._position = 0
        paths: dict[tuple[int, ...], Variant] = {}
        for variant in request.variants:
            text = " ".join(render_lines(request.graph, variant))
            paths.setdefault(tuple(tokenizer.encode_variant(text)), variant)
        self._paths = list(paths.items())

    @property
    def is_decided(self) -> bool:
        return len(self._paths) == 1

    @property
    def variant(self) -> Variant:
        """The least compressed of the remaining variants."""
        return self._paths[0][1]

    def get_allowed_tokens(self) -> dict[int, Move]:
        """Return the tokens that may come next, with the move that each one makes."""
        copy_token = self._paths[0][0][self._position]
        moves: dict[int, Move] = {copy_token: "copy"}
        for tokens, variant in self._paths:
            if (token := tokens[self._position]) not in moves:
                moves[token] = "end" if token == self._period_id else "skip"
                if is_person_description(self._graph, min(set(self.variant) ^ set(variant))):
                    moves[copy_token] = "name"
        return moves

    def advance(self, token: int) -> None:
        """Keep the variants whose next token is `token`."""
        self._paths = [path for path in self._paths if path[0][self._position] == token]
        self._position += 1
