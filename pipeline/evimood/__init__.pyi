from .datasets.visits import VisitDataset as VisitDataset
from .errors import EvimoodError as EvimoodError
from .estimators.sequential.networks import UDILDDClassifier as UDILDDClassifier
from .estimators.sequential.sites import EvimoodClassifier as EvimoodClassifier
from .estimators.severity.evidep import EviDepRegressor as EviDepRegressor
from .estimators.severity.stacked import EvimoodRegressor as EvimoodRegressor
from .evaluation.severity.cross_validation import CrossValidation as CrossValidation
from .evaluation.severity.cross_validation import cross_validate as cross_validate
from .extraction.standalone import extract as extract
from .extractors.base import Extractor as Extractor
from .extractors.face.preview import preview as preview
from .flows.serving import serve as serve
from .inference.evaluating import evaluate as evaluate
from .inference.learning import learn as learn
from .inference.predicting import predict as predict
from .inference.prediction import Prediction as Prediction
from .statistics.bootstrap import Estimate as Estimate
from .study.adding import add as add
from .study.checking import check as check
from .study.cleaning import clean as clean
from .study.creating import init as init
from .study.inspecting import settings_in_force as settings_in_force
from .study.loading import load as load
from .study.refreshing import refresh as refresh
from .study.running import run as run

__version__: str
