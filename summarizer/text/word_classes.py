"""The closed word classes of English. Open classes are learned by the tagger."""

from summarizer.text.tags import Gender


def parse_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PRONOUN_GENDERS = {
    **dict.fromkeys(("he", "him", "his"), Gender.MASCULINE),
    **dict.fromkeys(("she", "her", "hers"), Gender.FEMININE),
}
RELATIVE_PRONOUNS = parse_word_set("who whom whose which where")
PLURAL_PRONOUNS = parse_word_set("they them their theirs")
NEUTER_PRONOUNS = parse_word_set("it its")
THIRD_PERSON_PRONOUNS = PLURAL_PRONOUNS | NEUTER_PRONOUNS | frozenset(PRONOUN_GENDERS)
DEMONSTRATIVES = parse_word_set("this that these those such")
ARTICLES = parse_word_set("a an the")
COPULAS = parse_word_set("is are was were s")
"""The tokenizer splits contractions at the apostrophe, which leaves "s" here and "t" below."""
NEGATIONS = parse_word_set("not no never neither nor none nobody nothing without cannot t hardly")
CONDITIONALS = parse_word_set("if unless until whether provided otherwise")
RESTRICTIVES = parse_word_set("only solely except but yet however though although despite instead")
"""Focus adverbs and contrastive connectives. A clause with one limits the clause before it."""
CORRELATIVES = parse_word_set("both either between")
ANAPHORIC_ADVERBS = parse_word_set("so instead therefore thus otherwise nevertheless likewise")
ANAPHORIC_QUANTIFIERS = parse_word_set("another other others both neither latter former same")
FUNCTION_WORDS = ARTICLES | parse_word_set(
    "'s is are was were be been being has have had to of in on at for with by from as and that "
    "who which say says said"
)
"""These name no one and reverse no claim, so they do not count as content."""
AUXILIARIES = COPULAS | parse_word_set("has have had do does did")
