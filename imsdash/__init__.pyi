# lazy-loader reads this file at run time, and needs the imports to be relative.
from .analysis.compare import compare as compare
from .analysis.kmeans import Clustering as Clustering
from .analysis.kmeans import kmeans as kmeans
from .api import distance_map as distance_map
from .api import evidence as evidence
from .api import markers as markers
from .api import peaks as peaks
from .api import qc as qc
from .api import write_h5ad as write_h5ad
from .core.errors import ImsdashError as ImsdashError
from .core.model import Model as Model
from .core.reading import Reading as Reading
from .core.recipe import Recipe as Recipe
from .core.section import Pixels as Pixels
from .core.section import Region as Region
from .core.section import Section as Section
from .core.study import join as join
from .pipeline.clustering import Segmentation as Segmentation
from .pipeline.clustering import segment as segment
from .pipeline.file_reading import read as read
from .pipeline.file_reading import write as write
from .pipeline.models import apply as apply
from .pipeline.models import held_out_accuracy as held_out_accuracy
from .pipeline.models import load_model as load_model
from .pipeline.models import make_model as make_model
from .pipeline.models import save_model as save_model
from .pipeline.models import train as train
from .services.regions import read_regions as read_regions
from .synthetic.spectra import demo as demo

__version__: str
