"""The extractor of the kind `features`."""

from typing import TYPE_CHECKING

from evimood.extractors.base import Rows
from evimood.extractors.built_in import BuiltIn

if TYPE_CHECKING:
    from evimood.extractors.tasks import ImportedFiles


class ImportedFeatures(BuiltIn):
    name, version = "features", 1
    input = "features"
    cost, gibibytes = 0.0001, 1.5
    libraries = ("pyarrow",)
    methods = (
        "Features that had been computed elsewhere were read from a file for each recording, and "
        "taken to describe the participant alone."
    )

    def extract(self, files: ImportedFiles) -> Rows:
        from evimood.extractors.imported.reading import read_features

        table = read_features(files.sources[0])
        files.unused_columns = table.unused
        return table.columns
