"""Words that several layers must spell alike."""

UNKNOWN = "Unknown"  # the label of a cell that fits no class
NOTES = "cellshap_notes"  # in `uns`: what was chosen or left out on the way in
