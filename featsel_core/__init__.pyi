from .analysis.api import select_columns as select_columns
from .analysis.predicting import fit_model as fit_model
from .boruta.selector import BorutaSelector as BorutaSelector
from .errors import InputError as InputError
from .genetic.selector import GeneticSelector as GeneticSelector
from .prediction.fitted_model import load_model as load_model
from .table.reader import read_table as read_table
from .validation.selectors import validate as validate
