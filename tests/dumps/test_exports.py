"""The same review, in the shapes that sites, apps and scrapers export it."""

import csv
import io
import json
from pathlib import Path

import pytest

from reviewmill.dumps import columns

T = "The lid cracked, but support was kind."
NOON = "2026-03-04T12:00:00Z"
EPOCH = 1772625600


def table(header, *cells, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([header.split(","), cells])
    return out.getvalue()


def label(value):
    return {"label": value}


RSS_ENTRY = {
    "author": {"uri": label("https://example.com/u"), "name": label("u1"), "label": ""},
    "updated": label("2026-03-04T05:00:00-07:00"),
    "im:rating": label("2"),
    "im:version": label("3.1"),
    "id": label("r1"),
    "title": label("Cracked"),
    "content": {"label": T, "attributes": {"type": "text"}},
    "im:contentType": {"attributes": {"term": "Application", "label": "Application"}},
}
RSS_FEED = {"author": {"name": label("iTunes Store")}, "title": label("Reviews"), "id": label("feed")}

# fmt: off
# The content, and then its id, product and title. Each holds the same text, rating and day.
EXPORTS = {
    "amazon-2013.txt": (
        "product/productId: p1\nproduct/title: A lid\nreview/userId: u1\nreview/score: 2.0\n"
        f"review/time: {EPOCH}\nreview/summary: Cracked\nreview/text: {T}\n\n",
        None, "p1", "Cracked"),
    "amazon-2014.json": (
        {"reviewerID": "u1", "asin": "p1", "helpful": [0, 1], "reviewText": T, "overall": 2.0,
         "summary": "Cracked", "reviewTime": "03 4, 2026"},
        None, "p1", "Cracked"),
    "amazon-food.csv": (
        table("Id,ProductId,UserId,ProfileName,HelpfulnessNumerator,Score,Time,Summary,Text",
              "r1", "p1", "u1", "A", 1, 2, EPOCH, "Cracked", T),
        "r1", "p1", "Cracked"),
    "amazon-page.csv": (
        table("asin,title,content,rating,date,verified", "p1", "Cracked", T, "2.0 out of 5 stars",
              "Reviewed in the United States on March 4, 2026", True),
        None, "p1", "Cracked"),
    "amazon-alexa.tsv": (
        table("rating,date,variation,verified_reviews,feedback", 2, "4-Mar-26", "Black", T, 0,
              separator="\t"),
        None, None, None),
    "apify-amazon.json": (
        [{"productAsin": "p1", "ratingScore": 2, "reviewTitle": "Cracked", "reviewId": "r1",
          "reviewUrl": "https://example.com/r", "reviewedIn": "Reviewed in Canada on March 4, 2026",
          "date": "2026-03-04", "reviewDescription": T, "reviewImages": []}],
        "r1", "p1", "Cracked"),
    "apify-maps.json": (
        [{"title": "Lid Shop", "placeId": "p1", "totalScore": 4.4, "reviewsCount": 80, "name": "A", "text": T,
          "textTranslated": None, "publishAt": "3 months ago", "publishedAtDate": NOON, "reviewId": "r1",
          "stars": 2, "rating": None, "responseFromOwnerText": "We are sorry to hear of this.",
          "scrapedAt": "2026-06-01T00:00:00Z", "location": {"lat": 1.5, "lng": 2.5}}],
        "r1", "p1", None),
    "apify-tripadvisor.json": (
        [{"id": "r1", "title": "Cracked", "locationId": "p1", "publishedDate": "2026-03-04", "rating": 2,
          "travelDate": "2026-02", "text": T, "user": {"name": "A", "userId": "u1"},
          "ownerResponse": {"id": "o1", "text": "Sorry.", "publishedDate": "2026-03-09"},
          "subratings": [{"name": "Value", "value": 4}], "placeInfo": {"id": "p1", "rating": 4.5}}],
        "r1", "p1", "Cracked"),
    "apify-flattened.csv": (
        table("id,rating,text,publishedDate,ownerResponse/text,placeInfo/id,placeInfo/rating",
              "r1", 2, T, "2026-03-04", "Sorry to hear it.", "p1", 4.5),
        "r1", "p1", None),
    "app-store-rss.json": ({"feed": {**RSS_FEED, "entry": [RSS_ENTRY]}}, "r1", None, "Cracked"),
    "app-store-rss-single.json": ({"feed": {**RSS_FEED, "entry": RSS_ENTRY}}, "r1", None, "Cracked"),
    "app-store-rss-with-the-app.json": (
        {"feed": {**RSS_FEED, "entry": [{"im:name": label("Lids"), "id": label("a1")}, RSS_ENTRY]}},
        "r1", None, "Cracked"),
    "app-store-connect.json": (
        {"data": [{"type": "customerReviews", "id": "r1", "links": {"self": "https://example.com"},
                   "attributes": {"rating": 2, "title": "Cracked", "body": T, "createdDate": NOON}}],
         "links": {"next": "https://example.com"}, "meta": {"paging": {"total": 1}}},
        "r1", None, "Cracked"),
    "app-store-scraper.csv": (
        table("date,review,rating,isEdited,userName,title,developerResponse",
              "2026-03-04 12:00:00", T, 2, False, "u1", "Cracked", "{'id': 1, 'body': 'Thanks a lot.'}"),
        None, None, "Cracked"),
    "bazaarvoice.json": (
        {"Limit": 10, "Errors": [], "Includes": {}, "Results": [
            {"Id": "r1", "ProductId": "p1", "Rating": 2, "RatingRange": 5, "Title": "Cracked",
             "ReviewText": T,
             "SubmissionTime": NOON, "Pros": None, "ClientResponses": [{"Response": "Sorry."}]}]},
        "r1", "p1", "Cracked"),
    "bazaarvoice-includes.json": (
        {"Results": [{"Id": "p1", "Name": "Lid", "Description": "A lid for all of your jars."}],
         "Includes": {"Reviews": {"71": {"Id": "r1", "ProductId": "p1", "Rating": 2, "Title": "Cracked",
                                         "ReviewText": T, "SubmissionTime": NOON}},
                      "Comments": {"9": {"Id": "9", "CommentText": "Mine cracked as well, sadly."}}}},
        "r1", "p1", "Cracked"),
    "datafiniti.csv": (
        table("dateAdded,name,asins,reviews.date,reviews.dateSeen,reviews.id,reviews.rating,reviews.text,"
              "reviews.title,reviews.username", "2020-01-01", "A lid", "p1", NOON, NOON, "r1", 2, T,
              "Cracked", "u"),
        "r1", "p1", "Cracked"),
    "drugs.tsv": (
        table("uniqueID,drugName,review,rating,date", "r1", "p1", T, 2, "March 4, 2026", separator="\t"),
        "r1", "p1", None),
    "elasticsearch.json": (
        {"took": 3, "hits": {"total": 1, "hits": [
            {"_id": "r1", "_score": 1.0, "_source": {"text": T, "rating": 2, "date": NOON}}]}},
        "r1", None, None),
    "german.csv": (
        table("Produkt,Titel,Kommentar,Bewertung,Datum", "p1", "Cracked", T, "2,0 von 5 Sternen",
              "4. März 2026", separator=";"),
        None, "p1", "Cracked"),
    "google-business.json": (
        {"reviews": [{"reviewId": "r1", "reviewer": {"displayName": "A"}, "starRating": "TWO", "comment": T,
                      "createTime": NOON, "updateTime": "2026-05-05T00:00:00Z",
                      "reviewReply": {"comment": "Sorry."}}], "averageRating": 4.1},
        "r1", None, None),
    "google-places.json": (
        {"html_attributions": [], "status": "OK", "result": {
            "place_id": "p1", "name": "Lid Shop", "rating": 4.4,
            "reviews": [{"author_name": "A", "rating": 2, "text": T, "time": EPOCH,
                         "relative_time_description": "a year ago"}]}},
        None, "p1", None),
    "google-places-new.json": (
        {"rating": 4.4, "reviews": [
            {"rating": 2, "text": {"text": T, "languageCode": "en"}, "publishTime": NOON,
             "originalText": {"text": T, "languageCode": "en"}}]},
        None, None, None),
    "google-play-api.json": (
        {"reviews": [{"reviewId": "r1", "authorName": "A", "comments": [
            {"userComment": {"text": "\t" + T, "starRating": 2, "lastModified": {"seconds": str(EPOCH)}}},
            {"developerComment": {"text": "Sorry."}}]}]},
        "r1", None, None),
    "google-play-node.json": (
        {"data": [{"id": "r1", "userName": "A", "date": NOON, "score": 2, "scoreText": "2", "title": None,
                   "text": T, "replyText": "Sorry.", "criterias": [{"criteria": "speed", "rating": 1}]}],
         "nextPaginationToken": "x"},
        "r1", None, None),
    "judgeme.csv": (
        table("title,body,rating,review_date,source,reviewer_name,product_id,product_handle,reply,reply_date",
              "Cracked", T, 2, "2026-03-04 12:00:00 UTC", "web", "A", "p1", "lid", "Sorry.", ""),
        None, "p1", "Cracked"),
    "judgeme-api.json": (
        {"current_page": 1, "reviews": [
            {"id": "r1", "title": "Cracked", "body": T, "rating": 2, "product_external_id": "p1",
             "reviewer": {"id": 5, "name": "A"}, "created_at": NOON, "pictures": [],
              "product_title": "Lid"}]},
        "r1", "p1", "Cracked"),
    "loox.csv": (
        table("id,status,rating,img,nickname,review,date,productId,handle,reply",
              "r1", "Active", 2, "", "A", T, NOON, "p1", "lid", ""),
        "r1", "p1", None),
    "mongo.json": (
        {"_id": {"$oid": "r1"}, "text": T, "stars": {"$numberInt": "2"},
         "date": {"$date": {"$numberLong": f"{EPOCH}000"}}},
        "r1", None, None),
    "outscraper.csv": (
        table("query,name,place_id,rating,reviews,reviews_id,review_id,author_title,review_text,owner_answer,"
              "review_rating,review_timestamp,review_datetime_utc",
              "lids", "Lid Shop", "p1", 4.4, 80, "-42", "r1", "A", T, "Sorry.", 2, EPOCH,
              "03/04/2026 12:00:00"),
        "r1", "p1", None),
    "outscraper.json": (
        [{"name": "Lid Shop", "place_id": "p1", "rating": 4.4, "reviews": 80,
         "description": "We sell lids here.",
          "reviews_data": [{"review_id": "r1", "review_text": T, "review_rating": 2,
           "review_timestamp": EPOCH}]}],
        "r1", "p1", None),
    "schema-org.json": (
        {"@type": "Product", "sku": "p1", "description": "A lid for all jars.",
         "aggregateRating": {"ratingValue": 4.4},
         "review": [{"@type": "Review", "reviewBody": T, "datePublished": "2026-03-04", "headline": "Cracked",
                     "reviewRating": {"@type": "Rating", "ratingValue": "2", "bestRating": "5"}}]},
        None, "p1", "Cracked"),
    "survey.csv": (
        table("Timestamp,Email address,What did you think of us?,How would you rate us? (1-5)",
              "2026/03/04 12:00:00 PM GMT+1", "a@example.com", T, 2),
        None, None, None),
    "tripadvisor.csv": (
        table("hotel_name,review_title,review_full,rating_review,date_of_stay,date",
              "p1", "Cracked", T, "ui_bubble_rating bubble_20", "February 2026", "Reviewed 4 March 2026"),
        None, "p1", "Cracked"),
    "trustpilot.csv": (
        table("Review Id,Review Created (UTC),Review Consumer User Id,Review Username,Review Title,"
              "Review Content,"
              "Review Stars,Company Response Author,Reference Id,Business Unit Id",
              "r1", "2026-03-04 12:00", "u1", "A", "Cracked", T, 2, "B", "x9", "p1"),
        "r1", "p1", "Cracked"),
    "trustpilot-api.json": (
        {"reviews": [{"id": "r1", "stars": 2, "title": "Cracked", "text": T, "createdAt": NOON,
                      "consumer": {"id": "u1", "displayName": "A"}, "businessUnit": {"id": "p1"},
                      "companyReply": {"text": "Sorry."}, "links": [{"rel": "reviews", "href": "x"}]}]},
        "r1", "p1", "Cracked"),
    "trustpilot-page.json": (
        {"props": {"pageProps": {"businessUnit": {"id": "p1", "stars": 4.5}, "reviews": [
            {"id": "r1", "text": T, "rating": 2, "title": "Cracked", "likes": 0,
             "reply": {"message": "Sorry."},
             "dates": {"experiencedDate": "2026-01-01T00:00:00Z", "publishedDate": NOON},
             "consumer": {"id": "u1", "numberOfReviews": 3}, "productReviews": []}]}}},
        "r1", "p1", "Cracked"),
    "woocommerce.csv": (
        table("comment_ID,comment_post_ID,comment_author,comment_date,comment_content,"
              "comment_approved,rating",
              "r1", "p1", "A", "2026-03-04 12:00:00", f"<p>{T}</p>", 1, 2),
        "r1", "p1", None),
    "yelp-fusion.json": (
        {"total": 3, "possible_languages": ["en"], "reviews": [
            {"id": "r1", "text": T, "rating": 2, "time_created": "2026-03-04 12:00:00",
             "user": {"id": "u1"}}]},
        "r1", None, None),
    "yotpo.csv": (
        table("Review ID,Review Creation Date,Review Status,Review Title,Review Content,Review Score,"
              "Sentiment Score,Comment Content,Product ID,Product Description",
              "r1", NOON, "Published", "Cracked", T, 2, 0.2, "Sorry about that.", "p1",
              "A lid for all jars."),
        "r1", "p1", "Cracked"),
    "yotpo-api.json": (
        {"status": {"code": 200, "message": "OK"}, "response": {
            "bottomline": {"average_score": 4.1}, "products": [{"id": 7, "name": "Lid"}],
            "reviews": [{"id": "r1", "score": 2, "content": T, "title": "Cracked", "created_at": NOON,
                         "verified_buyer": True, "product_id": "p1",
                         "comment": {"content": "Sorry."}}]}},
        "r1", "p1", "Cracked"),
}
# fmt: on


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_with_no_options(read, name):
    content, review_id, product, title = EXPORTS[name]

    outcome = read(content if isinstance(content, str) else json.dumps(content), name)

    (row,) = outcome.rows
    assert (row.text, row.given_stars, f"{row.reviewed_at:%F}") == (T, 2, "2026-03-04")
    assert (row.product_id, row.title) == (product, title)
    assert row.review_id == review_id if review_id else "id" not in outcome.dump.mapping
    assert not outcome.rejects


def test_bookings_two_halves_are_joined_and_its_scores_are_not_stars(read):
    content = (
        "Hotel_Name,Average_Score,Negative_Review,Review_Total_Negative_Word_Counts,Positive_Review,"
        "Reviewer_Score\np1,7.7, Thin walls ,2, Fine park ,2.9\np1,7.7,No Negative,0, Kind staff ,9.6\n"
    )

    outcome = read(content)

    assert outcome.texts == ["Fine park\n\nThin walls", "Kind staff"]
    assert outcome.column("given_stars") == [None, None]
    assert read(content, rating_scale=10).column("given_stars") == [1.45, 4.8]


def test_steams_votes_are_not_stars(read):
    review = {"recommendationid": "1", "author": {"steamid": "7", "num_reviews": 2}, "review": T}
    review |= {"timestamp_created": EPOCH, "voted_up": False, "weighted_vote_score": "0.52"}
    listed = {"success": 1, "query_summary": {"review_score": 8}, "reviews": [review]}
    keyed = {"reviews": {"1": review}, "query_summary": {"review_score": 8}}

    for page in (listed, keyed):
        (row,) = read(json.dumps(page), "steam.json").rows
        assert (row.review_id, row.text, row.given_stars) == ("1", T, None)
    assert (
        read(f'app_id,review_text,review_score\n10,"{T}",1\n10,Dull,-1\n').column("given_stars") == [None] * 2
    )


def test_imdbs_ratings_out_of_ten_become_stars(read):
    outcome = read(f'movie,rating,review_summary,review_detail\np1,8/10,Good,"{T}"\np1,4/10,Dull,Too long.\n')

    assert outcome.texts == [T, "Too long."]
    assert outcome.column("given_stars") == [4, 2]


def test_lines_that_python_printed_are_read(read):
    outcome = read("{u'username': u'A', u'text': u'Caf\\xe9 sim.', u'early_access': False}\n", "steam.json")

    assert outcome.texts == ["Café sim."]


@pytest.mark.parametrize(
    "link",
    [
        "http://play.google.com/console/review-details?reviewId=gp%3AA1&corpus=PUBLIC_REVIEWS",
        "https://play.google.com/apps/publish?account=1#ReviewDetailsPlace:p=a.b&reviewid=gp:A1",
        "https://play.google.com/apps/publish/?dev_acc=1#ReviewPlace:id=gp:A1",
    ],
)
def test_play_console_has_its_id_in_a_link_and_its_last_edit_stands(read, link):
    header = (
        "Package Name,Review Submit Date and Time,Review Last Update Date and Time,Star Rating,Review Text"
    )
    rows = [f"a.b,{NOON},2026-04-01T00:00:00Z,4,Mended", f"a.b,{NOON},{NOON},1,Broken"]

    (row,) = read(f"{header},Review Link\n" + "".join(f"{row},{link}\n" for row in rows)).rows

    assert (row.review_id, row.text, row.updated_at.month) == ("gp:A1", "Mended", 4)
    assert row.former_id == read(f"{header}\n{rows[0]}\n").ids[0]


def test_the_manual_lists_the_known_exports():
    manual = (Path(__file__).parents[2] / "docs" / "dumps.md").read_text(encoding="utf-8")

    assert [export.name for export in columns.EXPORTS if f"| {export.name} |" not in manual] == []


def test_a_note_under_the_column_of_ids_is_no_review(read):
    outcome = read("review_id,rating,text\nr1,2,It leaks\nr2,,\n\n© 2026 Acme. All rights reserved,,\n")

    assert (outcome.ids, outcome.rejected_lines) == (["r1", "r2"], [5])


def test_an_error_among_records_is_no_review_though_it_has_an_id(read):
    outcome = read('{"id": "a", "text": "It leaks"}\n{"id": "req-7", "error": "rate limit"}\n', "a.jsonl")

    assert (outcome.ids, outcome.rejected_lines) == (["a"], [2])


def test_an_error_in_a_list_is_refused_as_one(refusal):
    body = '[{"errorCode": "INVALID_SESSION_ID", "message": "The session has expired, so log in again"}]'

    assert "an API's error" in refusal(body, "page.json")


@pytest.mark.parametrize(("best", "stars"), [(10, 2), ("5", 4), (None, 4)])
def test_a_rating_is_out_of_the_best_that_stands_beside_it(read, best, stars):
    review = {"reviewBody": "It leaks", "reviewRating": {"ratingValue": "4", "bestRating": best}}

    assert read(json.dumps({"review": [review]}), "page.json").column("given_stars") == [stars]
