"""The names under which exports keep each part of a review."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, get_args

from reviewmill.settings.dumps import DumpSettings

Role = Literal["text", "id", "rating", "date", "product", "title", "author"]
ROLES: tuple[Role, ...] = get_args(Role)


def _one_by_one(names: str) -> tuple[str, ...]:
    return tuple(names.split())


# Each role's names in tiers, the surest first. A name also matches with "review" before it, and then comes
# ahead of all that lack it: beside `review_rating`, `rating` is the shop's average.
_TIERS: dict[Role, tuple[str, ...]] = {
    "text": (
        "text body content contents fulltext textbody bodytext textcontent textoriginal originaltext",
        "review reviews userreview customerreview fullreview verifiedreviews productreview reviewdetail "
        "reviewfull",
        "comment comments commentcontent commenttext commentbody usercomment usercommenttext "
        "customercomment customercomments feedback feedbacktext customerfeedback userfeedback verbatim "
        "testimonial",
        "bewertungstext rezension kommentar commentaire avis texte comentario comentarios resena texto "
        "recensione commento testo tekst opmerking отзыв текст 评论 评论内容 レビュー 本文 리뷰",
        "message sentence opinion remarks snippet tweet translatedreview texttranslated",
        "description details",
    ),
    "id": (
        "reviewid reviewuuid reviewuid reviewguid reviewkey reviewidentifier idreview recommendationid",
        "reviewno reviewnumber commentid feedbackid",
        "id",
        "uuid uniqueid uniqid",
    ),
    "rating": (
        "stars star starrating starsrating ratingstars numstars numberofstars userrating customerrating "
        "reviewerrating reviewerscore userscore usercommentstarrating rating ratings",
        "overall overallrating ratingoverall ratingsoverall overallscore ratingscore ratingnumber "
        "ratingreview",
        "score rate grade sterne bewertung note nota etoiles estrellas puntuacion calificacion valoracion "
        "stelle voto valutazione sterren оценка 评分 評価 평점",
    ),
    "date": _one_by_one(
        "unixreviewtime reviewedat reviewed reviewedon datereviewed dateofreview submitdateandtime "
        "commentdate date datetime createdat created createddate createdon createdtime createtime "
        "datecreated creationdate timecreated timestampcreated publishedatdate publisheddate "
        "datepublished datespublisheddate publishdate publishtime publishedat published postedat posted "
        "postedon postdate posteddate dateposted submittedat submitted submissiondate submissiontime "
        "submitdate datesubmitted timestamp datetimeutc unixtimestamp isodate time at writtenat "
        "writtendate dateandtime datum fecha data дата 日期 日付 날짜 updated updatedat lastmodified "
        "usercommentlastmodified"
    ),
    "product": _one_by_one(
        "productid productexternalid commentpostid asin productasin parentasin asins businessid "
        "businessunitid appid packagename placeid locationid hotelid listingid restaurantid itemid "
        "clothingid movieid bookid gameid offeringid gmapid googleid sku productsku producthandle product "
        "productname producttitle app appname business businessname hotel hotelname restaurant "
        "restaurantname placename placeinfoid company companyname movie movietitle game gamename drugname "
        "item itemname handle produkt produit producto prodotto artikel"
    ),
    "title": _one_by_one("title headline heading header subject summary titel titre titulo titolo"),
    "author": _one_by_one(
        "reviewerid userid authorid customerid consumerid authorsteamid steamid useruserid reviewer "
        "reviewername reviewernickname author authorname authortitle username userusername user customer "
        "customername consumerdisplayname profilename displayname nickname name autor auteur"
    ),
}

BARE_IDS = frozenset({"id", "uuid", "uniqueid", "uniqid"})
"""Names that do not say what they identify."""

PRAISE = frozenset({"pros", "liked", "likedtext", "likes", "positive", "positivetext", "textliked"})
BLAME = frozenset(
    {"cons", "disliked", "dislikedtext", "dislikes", "negative", "negativetext", "textdisliked"}
)
"""The two halves of a review on sites that ask for them apart."""

_RANKS = {
    role: {name: rank for rank, tier in enumerate(tiers) for name in tier.split()}
    for role, tiers in _TIERS.items()
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_REMARK = re.compile(r"\(.*?\)|\[.*?\]|\bout of \d+|\b[01] ?(-|to) ?\d+")
_WRAPPERS = frozenset({"attributes", "data", "node", "fields", "source", "feed", "entry", "comments", "item"})
_LEAVES = frozenset(
    {
        "label",
        "value",
        "$oid",
        "$date",
        "$numberInt",
        "$numberLong",
        "$numberDouble",
        "seconds",
        "ratingValue",
        "rendered",
    }
)


def words_of(name: str) -> list[str]:
    """The words of a name, in lower case and without accents."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not "\u0300" <= c <= "\u036f")
    return [word.casefold() for word in _WORD.findall(unicodedata.normalize("NFC", letters))]


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A name without its case, spacing, remarks and JSON wrappers: `im:rating.label` is `rating`."""
    path = _REMARK.sub("", name[:200]).replace("im:", "").replace("/", ".").split(".")
    while len(path) > 1 and path[-1] in _LEAVES:
        path.pop()
    while len(path) > 1 and (path[0].lstrip("_") in _WRAPPERS or path[1].startswith(path[0])):
        path.pop(0)

    words = words_of(" ".join(path))
    if (
        len(words) > 1 and words[0] == "reviews" and name != "reviews_id"
    ):  # That is Outscraper's id of a place.
        words[0] = "review"
    return "".join(words)


def rank_of(name: str, role: Role) -> int | None:
    """How surely a name means a role. Lower is surer, and None means that it does not."""
    key, ranks = key_of(name), _RANKS[role]
    if key.startswith("review") and (rank := ranks.get(key.removeprefix("review"))) is not None:
        return rank - len(ranks)
    return ranks.get(key)


def half_of(name: str) -> str:
    """A name as `PRAISE` and `BLAME` list it."""
    return key_of(name).replace("review", "")


def is_general_text(name: str) -> bool:
    """Whether the name is a usual one for the text, but also for a headline or a reply."""
    return key_of(name) in {"text", "body", "content", "review", "comment", "comments", "feedback"}


def is_vague_text(name: str) -> bool:
    """Whether the name could as well hold an API's status or a product's blurb."""
    return key_of(name) in {"message", "description", "details"}


@lru_cache(maxsize=4096)
def roles_of(name: str) -> frozenset[Role]:
    roles = {role for role in ROLES if rank_of(name, role) is not None}
    return frozenset(roles | {"text"} if half_of(name) in PRAISE | BLAME else roles)


def chosen_columns(settings: DumpSettings) -> dict[Role, str]:
    """The columns that the user named."""
    return {role: name for role in ROLES if (name := getattr(settings, f"{role}_column")) is not None}


def roles_among(names: Iterable[str], settings: DumpSettings) -> set[Role]:
    """The roles that some of these names fill, as usual names or by the user's choice."""
    names = list(names)
    keys = set(map(key_of, names)) - {"", "none"}
    chosen = chosen_columns(settings).items()
    roles = {
        role for role, choice in chosen if not keys.isdisjoint(map(key_of, [choice, *choice.split("+")]))
    }
    return roles.union(*map(roles_of, names))
