from roadtest.campaign.manifest import FORMAT
from tests.docs.reading import ROOT


def test_the_upgrade_steps_name_the_format_of_campaigns():
    assert f"Campaigns are format {FORMAT}." in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
