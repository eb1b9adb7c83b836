"""What a column's name says: the usual names of each part of a review, and the words that suggest one."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, get_args

from reviewmill.settings.dumps import DumpSettings

Role = Literal["text", "id", "rating", "date", "product", "title", "author"]
ROLES: tuple[Role, ...] = get_args(Role)

# Each role's usual names, the surest first. Those between two commas are equally sure. A name also matches
# with "review" before it, and then comes first: beside `review_rating`, `rating` is the shop's average.
# Derived ids come from the columns with these names, so a new spelling belongs in `_WORDS`, never here.
_TIERS: dict[Role, str] = {
    "text": """text body content contents fulltext textbody bodytext textcontent textoriginal originaltext,
        review reviews userreview customerreview fullreview verifiedreviews productreview reviewdetail
        reviewfull, comment comments commentcontent commenttext commentbody usercomment usercommenttext
        customercomment customercomments feedback feedbacktext customerfeedback userfeedback verbatim
        testimonial, bewertungstext rezension kommentar commentaire avis texte comentario comentarios resena
        texto recensione commento testo tekst opmerking отзыв текст 评论 评论内容 レビュー 本文 리뷰, message
        sentence opinion remarks snippet tweet translatedreview texttranslated, description details""",
    "id": """reviewid reviewuuid reviewuid reviewguid reviewkey reviewidentifier idreview recommendationid,
        reviewno reviewnumber commentid feedbackid, id, uuid uniqueid uniqid""",
    "rating": """stars star starrating starsrating ratingstars numstars numberofstars userrating
        customerrating reviewerrating reviewerscore userscore usercommentstarrating rating ratings, overall
        overallrating ratingoverall ratingsoverall overallscore ratingscore ratingnumber ratingreview, score
        rate grade sterne bewertung note nota etoiles estrellas puntuacion calificacion valoracion stelle voto
        valutazione sterren оценка 评分 評価 평점""",
    "date": """unixreviewtime reviewedat reviewed reviewedon datereviewed dateofreview submitdateandtime
        commentdate date datetime createdat created createddate createdon createdtime createtime datecreated
        creationdate timecreated timestampcreated publishedatdate publisheddate datepublished
        datespublisheddate publishdate publishtime publishedat published postedat posted postedon postdate
        posteddate dateposted submittedat submitted submissiondate submissiontime submitdate datesubmitted
        timestamp datetimeutc unixtimestamp isodate time at writtenat writtendate dateandtime datum fecha
        data дата 日期 日付 날짜 updated updatedat lastmodified usercommentlastmodified""",
    "product": """productid productexternalid commentpostid asin productasin parentasin asins businessid
        businessunitid appid packagename placeid locationid hotelid listingid restaurantid itemid clothingid
        movieid bookid gameid offeringid gmapid googleid sku productsku producthandle product productname
        producttitle app appname business businessname hotel hotelname restaurant restaurantname placename
        placeinfoid company companyname movie movietitle game gamename drugname item itemname handle produkt
        produit producto prodotto artikel""",
    "title": """title headline heading header subject summary titel titre titulo titolo""",
    "author": """reviewerid userid authorid customerid consumerid authorsteamid steamid useruserid reviewer
        reviewername reviewernickname author authorname authortitle username userusername user customer
        customername consumerdisplayname profilename displayname nickname name autor auteur""",
}

OUTER_KEY = "(key)"  # The column for the key that a review stands under, in JSON that groups by product.
BARE_IDS = frozenset({"id", "uuid", "uniqueid", "uniqid"})  # Names that do not say what they identify.
GENERAL_TEXTS = {"text", "body", "content", "review", "comment", "comments", "feedback"}  # Or a headline's.
VAGUE_TEXTS = {"message", "description", "details"}  # Or an API's status, or a product's blurb.

_SIDES = {
    "pros": {"pros", "liked", "likedtext", "likes", "positive", "positivetext", "textliked"},
    "cons": {"cons", "disliked", "dislikedtext", "dislikes", "negative", "negativetext", "textdisliked"},
}
_SIDE_WORDS = {
    "cons": r"cons?|dislike[ds]?|(not|t) like|like least|negatives?|disadvantages|nachteile|недостатки",
    "pros": r"pros?|like[ds]?|positives?|advantages|vorteile|достоинства",
}

_THINGS = (
    "product|item|app|business|place|hotel|restaurant|listing|movie|film|book|game|company|course|airline|"
    "branch|store|shop|property|venue"
)
_PEOPLE = "user|author|reviewer|customer|consumer|guest|buyer|seller|host|profile"
_DETAILS = r"name|id|date|time|location|language|type|status|source|author|by|translat\w+|rating"
_LATER = "updated?|modified|modification|edited"
_OTHER_THINGS = (
    r"repl(y|ies|ied)|respon\w+|answer\w*|owner|developer|scrap\w+|crawl\w*|export\w*|fetch\w*|load\w*|"
    r"collect\w+|extract\w+|retriev\w+|ingest\w*|sync\w*|import\w*|added|seen|run|snapshot|stay\w*|visit\w*|"
    r"travel\w*|order\w*|purchas\w+|release\w*|birth\w*|join\w*|since|average|avg|total|address|url|link|"
    r"categor\w+|tags?|price|error"
)
_COUNTS = r"aggregate|mean|count|counts|number|num|n|votes?|help\w*|useful|sentiment|range|max|best|worst"

# The words that suggest a role, and those that leave doubt of it.
_WORDS: dict[str, tuple[str, str]] = {
    "text": ("text|body|content|reviews?|comments?|feedback|opinion", f"title|summary|{_DETAILS}"),
    "id": (r"(review|comment|feedback)( \w+)? (id|uuid|guid|key|ref)$", f"{_THINGS}|{_PEOPLE}|parent|\\w+er"),
    "rating": ("ratings?|stars?|score|rated?|bewertung|sterne|note|nota|оценка", f"{_THINGS}|host|ratings"),
    "date": (
        "date|time|timestamp|datetime|datum|fecha|дата|created|posted|published|submitted|written|reviewed",
        f"{_THINGS}|{_PEOPLE}|{_LATER}|experienced?|check|flown|deliver\\w+|end|expir\\w+|deleted|last",
    ),
    "product": (rf"({_THINGS}|sku|asin)( (id|name|title|code|handle|slug))?$|location (id|name)$", _PEOPLE),
    "updated": (_LATER, f"{_THINGS}|{_PEOPLE}"),
    "title": ("title|headline|heading|subject", f"{_THINGS}|{_PEOPLE}|job|page|translat\\w+"),
}

_GROUPS = {role: tiers.split("," if "," in tiers else None) for role, tiers in _TIERS.items()}
_RANKS = {role: {n: rank for rank, tier in enumerate(_GROUPS[role]) for n in tier.split()} for role in ROLES}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_REMARK = re.compile(r"\(.*?\)|\[.*?\]|\bout of \d+|\b[01] ?(-|to) ?\d+")
_WRAPPERS = frozenset({"attributes", "data", "node", "fields", "source", "feed", "entry", "comments", "item"})
_LEAVES = frozenset({"label", "value", "seconds", "ratingValue", "rendered"})


def words_of(name: str) -> list[str]:
    """The words of a name, in lower case and without accents."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not "\u0300" <= c <= "\u036f")
    return [word.casefold() for word in _WORD.findall(unicodedata.normalize("NFC", letters))]


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A name without its case, spacing, remarks and JSON wrappers: `im:rating.label` is `rating`."""
    path = _REMARK.sub("", name[:200]).replace("im:", "").replace("/", ".").split(".")
    while len(path) > 1 and (path[-1] in _LEAVES or path[-1].startswith("$")):
        path.pop()
    while len(path) > 1 and (path[0].lstrip("_") in _WRAPPERS or path[1].startswith(path[0])):
        path.pop(0)

    words = words_of(" ".join(path))
    if len(words) > 1 and words[0] == "reviews" and name != "reviews_id":  # Outscraper's id of a place.
        words[0] = "review"
    return "".join(words)


def rank_of(name: str, role: Role) -> int | None:
    """How surely a name means a role. Lower is surer, and None means that it does not."""
    key, ranks = key_of(name), _RANKS[role]
    if key.startswith("review") and (rank := ranks.get(key.removeprefix("review"))) is not None:
        return rank - len(ranks)
    return ranks.get(key)


def says(name: str, words: str) -> bool:
    """Whether a name has one of these words, given as a pattern."""
    return bool(re.search(rf"\b(?:{words})\b", " ".join(words_of(_REMARK.sub("", name[:200])))))


def suggests(name: str, role: str) -> bool:
    """Whether the words of a name speak of a role, and not of a reply, a count or the like."""
    return role in _WORDS and says(name, _WORDS[role][0]) and not says(name, f"{_OTHER_THINGS}|{_COUNTS}")


@lru_cache(maxsize=4096)
def states(name: str, role: str) -> bool:
    """Whether they also leave no doubt, as `shop_rating` and `job_title` do."""
    return suggests(name, role) and not says(name, _WORDS[role][1])


def is_unclaimed(name: str) -> bool:
    """Whether a name leaves it to the values to say what the column is."""
    others = f"{_OTHER_THINGS}|updated?|modified|name|title|summary|product|item"
    return not roles_of(name) and not says(name, others)


def usual_side(name: str) -> str | None:
    """`pros` or `cons`, for the halves of a review on sites that ask for them apart."""
    return next((side for side, keys in _SIDES.items() if key_of(name).replace("review", "") in keys), None)


def side_of(name: str) -> str | None:
    return usual_side(name) or next((side for side, words in _SIDE_WORDS.items() if says(name, words)), None)


def is_sure_text(name: str) -> bool:
    return rank_of(name, "text") is not None and key_of(name) not in VAGUE_TEXTS


@lru_cache(maxsize=4096)
def roles_of(name: str) -> frozenset[Role]:
    roles = {role for role in ROLES if rank_of(name, role) is not None}
    return frozenset(roles | {"text"} if usual_side(name) else roles)


def chosen_columns(settings: DumpSettings) -> dict[Role, str]:
    """The columns that the user named."""
    return {role: name for role in ROLES if (name := getattr(settings, f"{role}_column")) is not None}


def roles_among(names: Collection[str], settings: DumpSettings) -> set[Role]:
    """The roles that some of these names fill, as usual names or by the user's choice."""
    keys, chosen = set(map(key_of, names)) - {"", "none"}, chosen_columns(settings)
    roles = {role for role, name in chosen.items() if keys & set(map(key_of, [name, *name.split("+")]))}
    return roles.union(*map(roles_of, names))
