"""From labelled files to the samples that a run trains on."""
