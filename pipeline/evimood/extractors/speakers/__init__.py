"""Who speaks when in one recording. Which of them is the participant is settled in `extraction`."""
