"""An oracle as its file declares it: a section for each item of the checklist."""
