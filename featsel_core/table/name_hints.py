"""Keyword heuristics that infer a column's purpose from its name."""

import re
from functools import lru_cache


def _build_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ID_WORDS = _build_word_set("id uuid guid uid identifier")
NUMBERING_WORDS = _build_word_set("no nr nbr num number code key ref name")
ROW_NUMBER_NAMES = _build_word_set(
    "index idx row rows rowid rownames rownumber rownum unnamed unnamed0 indexlevel0 sno srno slno"
)
# Entities that can span several rows, and that must not appear in both the training and the test set.
INDIVIDUAL_WORDS = _build_word_set(
    "customer cust client patient subject subj participant user employee student respondent donor animal "
    "mouse rat speaker player borrower applicant individual kunde cliente paciente"
)
# The added words can name a measurement (engine size, family size), so they need an id word too.
ENTITY_WORDS = INDIVIDUAL_WORDS | _build_word_set(
    "pat person member emp account acct household family driver device machine unit engine visitor policy "
    "kunden"
)
RECORD_WORDS = _build_word_set(
    "order invoice ticket transaction record case sample serial phone session visit loan claim encounter"
)
# Categorical variables whose values recur in new data, and so are valid features.
CATEGORY_WORDS = _build_word_set(
    "region country state city county district province zone area zip zipcode postcode postal neighborhood "
    "neighbourhood location type category class status source channel brand model make product item "
    "sku store shop branch department dept segment plan level grade diagnosis occupation job "
    "industry language "
    "currency airport origin dest destination carrier color colour method reason campaign gender race"
)
DATE_WORDS = _build_word_set("date datetime timestamp datum fecha")
TIME_WORDS = DATE_WORDS | _build_word_set("year yr month week day time hour period quarter epoch")
MEASURE_WORDS = _build_word_set(
    "rank age score count total amount price income salary revenue sales population"
    " size weight value cost balance"
)
CODE_WORDS = _build_word_set("code codes icd icd9 diag diagnosis version release section clause")
TARGET_WORDS = _build_word_set(
    "target label class y outcome response churn churned diagnosis survived default fraud attrition"
)


@lru_cache(maxsize=1 << 15)
def tokenize_name(name: str) -> tuple[str, ...]:
    """Split a column name into lowercase words.

    >>> tokenize_name("customerID"), tokenize_name("PATIENTID"), tokenize_name("amount paid")
    (('customer', 'id'), ('patient', 'id'), ('amount', 'paid'))
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("#", " no "))
    words: list[str] = []
    for word in re.findall(r"[^\W_]+", spaced.lower()):
        compound = re.fullmatch(r"(.+?)(id|no|nr|number)", word)
        words += (
            compound.groups()
            if compound and compound[1] in ENTITY_WORDS | RECORD_WORDS | CATEGORY_WORDS
            else [word]
        )
    return tuple(words)


def contains_keyword(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(tokenize_name(name))


def is_id_name(name: str) -> bool:
    words = tokenize_name(name)
    if not words:
        return False
    if words[-1] in ID_WORDS or (words[0] in ID_WORDS and words[-1].isalpha()):
        return True
    return len(words) > 1 and words[-1] in NUMBERING_WORDS and words[-2] in ENTITY_WORDS | RECORD_WORDS


def is_row_number_name(name: str) -> bool:
    return "".join(tokenize_name(name)) in ROW_NUMBER_NAMES | {"no", "nr", "key"}


def is_entity_name(name: str) -> bool:
    """Match names such as customer_id and patient, but not customer_age or customer_type_id."""
    words = tokenize_name(name)
    if contains_keyword(name, CATEGORY_WORDS):
        return False
    return (
        contains_keyword(name, INDIVIDUAL_WORDS)
        if len(words) == 1
        else contains_keyword(name, ENTITY_WORDS) and is_id_name(name)
    )


def is_target_name(name: str) -> bool:
    words = [word for word in tokenize_name(name) if word not in ("is", "has")]
    return len(words) == 1 and words[0] in TARGET_WORDS


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column \d+", name) is not None
