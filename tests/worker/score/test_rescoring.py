PLUGIN = """
import json, os
from reviewmill import Analyzer, Finding, Skipped, hookimpl
from reviewmill.contract import languages_in

class Language(Analyzer):
    name, version = "language", "1"
    def analyze(self, batch):
        return [[Finding(each.text[:2])] for each in batch.reviews]

class Routed(Analyzer):
    name, version, uses = "routed", "usual", ("language",)
    versions = json.loads(os.environ["ROUTES"])
    def analyze(self, batch):
        for code in languages_in(batch):
            yield [Finding(os.environ["RUN"])] if code in ("en", *self.versions) else Skipped("Unknown.")

class After(Analyzer):
    name, version, needs = "after", "1", ("routed",)
    def analyze(self, batch):
        return [[Finding(os.environ["RUN"])] for _ in batch.reviews]

@hookimpl
def register_analyzers(register):
    register(Language(), replace=True)
    register(Routed())
    register(After())
"""


def test_a_rescore_redoes_only_the_languages_whose_model_is_new(site):
    (site.folder / "routed.py").write_text(PLUGIN)
    site.environment["REVIEWMILL_PLUGIN"] = "routed.py"
    site.environment["REVIEWMILL_DISABLE"] = "stars,ate,polarity,opinions,statements,topics"
    dump = site.dump({code: f"{code} text" for code in ("en", "de", "es", "fr", "th")})
    site.run("run", dump, ROUTES='{"de": "old", "fr": "kept"}', RUN="first")

    newer = {"ROUTES": '{"de": "new", "es": "new", "fr": "kept"}', "RUN": "second"}
    assert "routed (version usual+" in (told := site.run("rescore", "--dry-run", **newer))
    assert told.count("): 2\n") == 2
    site.run("rescore", **newer)

    for analyzer in ("routed", "after"):
        found = site.rows(f"SELECT review_id, label FROM review_findings WHERE analyzer = '{analyzer}'")
        assert dict(found) == {"en": "first", "fr": "first", "de": "second", "es": "second"}
