"""reports/index.html: one file that loads nothing else."""

from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from evimood.extractors.datasets import Features
from evimood.reporting import sections
from evimood.reporting.figures import STATUS_COLOURS
from evimood.runtime.layout import Study


def render_index(study: Study) -> str:
    params = study.params
    features = {name: Features(study.features / name) for name in params.corpora}
    data = [sections.data_section(own) for own in features.values()]
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("index.html").render(
        data=data,
        severity=[
            sections.severity_section(study.severity_models / name, features[name])
            for name in params.severity.corpora
        ],
        sequential=[
            sections.sequential_section(study.sequential_models / order)
            for order in params.sequential.orders
        ],
        synthetic=[own["name"] for own in data if own["synthetic"]],
        status_colours=STATUS_COLOURS,
        most_visits_drawn=sections.MOST_VISITS_DRAWN,
        version=version("evimood"),
    )
