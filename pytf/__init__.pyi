from pytf.base.errors import *  # noqa: F403
from pytf.base.installation import sample_model as sample_model
from pytf.diagnosis.doctor import doctor as doctor
from pytf.graph.description import TF_OperationDescription as TF_OperationDescription
from pytf.graph.function import TF_Function as TF_Function
from pytf.graph.graph import TF_Graph as TF_Graph
from pytf.graph.operation import TF_Operation as TF_Operation
from pytf.model.example import example as example
from pytf.model.model import TFModel as TFModel
from pytf.remote.octave.hosting import octave as octave
from pytf.remote.sharing.proxy import attach as attach
from pytf.remote.sharing.server import share as share
from pytf.remote.sharing.server import unshare as unshare
from pytf.resetting import reset as reset
from pytf.session.callable import TF_Callable as TF_Callable
from pytf.session.op import TF_Op as TF_Op
from pytf.session.run_args import TF_SessionRunArgs as TF_SessionRunArgs
from pytf.session.session import TF_Session as TF_Session
from pytf.session.tensor import TF_Tensor as TF_Tensor

__version__: str
