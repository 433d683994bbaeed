"""The campaign's report, and the page of one replayed test."""

from roadtest.campaign.campaign import Campaign, Replay


def campaign_page(campaign: Campaign) -> str:
    return ""


def replay_page(campaign: Campaign, replay: Replay, driver: str, identical: bool) -> str:
    return ""
