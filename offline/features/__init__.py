"""Named series over closed bars, and their text form. `table.py` lists the names and what each learner sees."""
