"""The items of the checklist in M. Hoss, "Checklist to Transparently Define Test Oracles ..." (2023)."""

from typing import NamedTuple


class Item(NamedTuple):
    code: str
    """The paper's section."""
    title: str
    default: str
    """What happens where an oracle does not declare the item."""


CHECKLIST = {
    "fields_of_view": Item("IV-A1", "Fields of view", "Both systems are held to see everywhere."),
    "occlusion": Item("IV-A2", "Occlusion", "Hidden objects count like any other."),
    "hardware": Item("IV-A3", "Reference hardware", "Nothing is known of it."),
    "labelling": Item("IV-A4", "Reference labelling", "Every label of every class counts."),
    "areas": Item("IV-A5", "Relevant areas", "Every place counts."),
    "transform": Item("IV-A6", "Coordinate transform", "The lists are taken as exactly aligned."),
    "distance": Item("IV-A7", "Distance function", "Centres less than 2 m apart on the ground may match."),
    "matching": Item("IV-A8", "Matching algorithm", "One to one: the most pairs, at the least distance."),
    "synchronization": Item("IV-B1", "Synchronization", "Time stamps within 1 ms are the same frame."),
    "tracks": Item("IV-B2", "Matching over time", "An object keeps its last partner while it is near."),
    "gaps": Item("IV-B3", "Missed frames", "Every missed frame is a false negative."),
    "latency": Item("IV-B4", "Latency", "Output is judged at its acquisition time, with no grace."),
    "soft_fields_of_view": Item("IV-C1", "Soft fields of view", "None."),
    "probabilistic_distance": Item("IV-C2", "Probabilistic distance", "Covariances are not used."),
    "confidence": Item(
        "IV-C3", "Existence and class", "Every score counts; a wrong class is an FN and an FP."
    ),
}
BESIDE_CHECKLIST = {
    "metrics": Item("", "Further evaluation", "CLEAR, IDF1, HOTA and OSPA."),
    "safety": Item("", "Safety model", "A car of 4.8 m by 1.9 m that responds in 0.5 s."),
}
SECTIONS = CHECKLIST | BESIDE_CHECKLIST
