"""The applications: classifiers, speech, handwriting, the tagger, DNA and profiles."""

from .applications import classifier, dna, profile, speech, tagger

ROWS = [*classifier.ROWS, *speech.ROWS, *tagger.ROWS, *dna.ROWS, *profile.ROWS]
