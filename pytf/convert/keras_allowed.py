"""What a Keras file may name without `Trusted`: only what is known to do nothing but compute."""

import re


def _any_of(names: str) -> re.Pattern[str]:
    """A pattern for any one of these patterns, which are separated by white space."""
    return re.compile("|".join(f"(?:{name})" for name in names.split()))


MODELS = _any_of("Functional Model Sequential")

CLASSES = _any_of(r"""
    Functional Model Sequential InputLayer Layer Pipeline AddLoss AddMetric
    Activation ELU LeakyReLU P?ReLU Softmax ThresholdedReLU
    Dense EinsumDense TernaryDense (Reversible)?Embedding Identity Masking RandomFourierFeatures
    (Depthwise|Separable)?Conv(olution)?[123]D(Transpose)? LocallyConnected[12]D
    (Adaptive|Global)?(Average|Avg|Max)Pool(ing)?[123]D
    (Cropping|UpSampling|ZeroPadding)[123]D Flatten Permute RepeatVector Reshape
    Add Average Concatenate Dot Maximum Minimum Multiply Subtract
    (Additive|MultiHead|Group(ed)?Query)?Attention
    (Batch|SyncBatch|Group|Layer|RMS|Spectral|Unit)?Normalization BatchNormalizationV[12]
    (Alpha|Gaussian)?Dropout SpatialDropout[123]D GaussianNoise ActivityRegularization
    (RNN|SimpleRNN|GRU|LSTM|PeepholeLSTM|ConvLSTM[123]D)(Cell)? CuDNN(GRU|LSTM) StackedRNNCells
    Bidirectional TimeDistributed
    CategoryEncoding Discretization HashedCrossing Hashing (Integer|String)Lookup TextVectorization
    MelSpectrogram STFTSpectrogram CenterCrop Rescaling Resizing AugMix AutoContrast CutMix MixUp
    ContrastLimitedAdaptiveHistogramEqualization Equalization MaxNumBoundingBoxes Mosaic
    RandAugment Solarization
    Random(Brightness|ColorDegeneration|ColorJitter|Contrast|Crop|ElasticTransform|Erasing|Flip)
    Random(GaussianBlur|Grayscale|Height|Hue|Invert|Perspective|Posterization|Rotation|Saturation)
    Random(Sharpness|Shear|Translation|Width|Zoom)

    Constant (Glorot|He|Lecun|Random)(Normal|Uniform) TruncatedNormal VarianceScaling Ones Zeros
    (Identity|Orthogonal|STFT)(Initializer)? L1 L2 L1L2 OrthogonalRegularizer
    MaxNorm MinMaxNorm NonNeg UnitNorm RadialConstraint
    Policy (Float|Quantized|QuantizedFloat8|AWQ|GPTQ|Int4)?DTypePolicy DTypePolicyMap
    AbsMaxQuantizer (Float8|Int4|Int8|Ternary)?QuantizationConfig

    OldBilinearUpSampling2D

    __(bytes|ellipsis|keras_tensor|numpy|slice|tensor|tuple)__ TensorShape TypeSpec CompositeTensor
""")

# Keras's own, but left out on purpose: they hold Python code, open files, or wrap Torch or JAX.
ACTIVE_CLASSES = _any_of(r"""
    __lambda__ (Residual|Dropout|Device|TorchModule)Wrapper TFSMLayer DenseFeatures Dynamic\w+
    (Flax|Jax)Layer ClassMethod
""")

TYPE_SPECS = _any_of("(Ragged|Sparse)?TensorSpec")

# Importing a module runs it, so a file may name only these.
MODULES = _any_of(r"""
    builtins
    (tf_|tensorflow\.(python\.)?)?keras(\.src)?(\.(activations|constraints|dtype_policies|engine|initializers|layers|legacy\.layers|mixed_precision|models|ops|quantizers|regularizers)(\.\w+)*)?
    tensorflow\.python\.ops\.(gen_)?(init_ops(_v2)?|math_ops|nn_ops|nn_impl)
    tensorflow\.python\.(framework\.(tensor|tensor_spec|sparse_tensor)|ops\.ragged\.ragged_tensor)
""")

# Every class and function in these is an operation on tensors.
OPERATION_MODULES = _any_of(r"keras(\.src)?\.ops(\.(core|einops|image|linalg|math|nn|numpy))?")

# The user's code may offer a function of these under a name of its own.
FUNCTION_MODULES = _any_of(r"""
    (tf_)?keras\.src\.(activations(\.activations)?|ops\.(math|nn|numpy))
    tensorflow\.python\.ops\.(gen_)?(math_ops|nn_ops|nn_impl)
""")

KERAS_ACTIVATIONS = _any_of(r"""
    [csg]?elu exponential glu (hard_|soft_|tanh_)shrink (hard_|log_|sparse_)?sigmoid linear mish
    (hard_)?(silu|swish|tanh) (leaky_)?relu6? (log_)?softmax(_v2)? softplus softsign sparse_plus
    sparsemax squareplus threshold
""")
# With those, the functions of TensorFlow that serve as activations
ACTIVATIONS = _any_of(rf"""
    {KERAS_ACTIVATIONS.pattern} abs a?(cos|sin|tan)h? ceil crelu erfc? exp(m1)? floor l2_normalize
    log(1p)? neg(ative)? reciprocal round rsqrt sign square sqrt
""")

# The functions of TensorFlow that an op layer of Keras 2 may call
TENSORFLOW_FUNCTIONS = _any_of(r"""
    (__operators__|bitwise|dtypes|experimental\.numpy|image|linalg|losses|math(\.special)?)\.[a-z]\w*
    (nn|quantization|ragged|sets|signal|sparse|strings)\.[a-z]\w*
    random\.(stateless_)?(categorical|gamma|normal|poisson|shuffle|truncated_normal|uniform)
    debugging\.(assert_\w+|check_numerics) audio\.(de|en)code_wav
    io\.(decode_(base64|bmp|csv|gif|image|jpeg|png|raw)|parse_(single_)?example|parse_tensor)
    arg_?(max|min|sort) batch_gather (batch_to_space|space_to_batch)(_nd)? bitcast boolean_mask
    broadcast_(to|dynamic_shape|static_shape) cast clip_by_(global_norm|norm|value) concat conv
    convert_to_tensor div dynamic_(partition|stitch) edit_distance einsum ensure_shape expand_dims
    extract_volume_patches eye i?r?fftnd fill floor_div gather(_nd)? histogram_fixed_width(_bins)?
    identity(_n)? linspace meshgrid norm one_hot (ones|zeros)(_like)? pad parallel_stack range rank
    realdiv repeat reshape reverse(_sequence)? roll scatter_nd searchsorted sequence_mask shape(_n)?
    size slice sort sparse_to_dense split squeeze (un)?stack stop_gradient strided_slice tensordot
    tensor_scatter_nd_(add|max|min|sub|update) tile to_(double|float|int32|int64) transpose
    truncate(div|mod) unique(_with_counts)? unravel_index where
""")

# The ops that a TensorFlowOpLayer, of TensorFlow 2.3 and before, may run
TENSORFLOW_OPS = _any_of(r"""
    Abs Acosh? Add(N|V2)? All Any ArgM(ax|in) Asinh? Atan[2h]? AvgPool(3D)? (Batch)?MatMul(V[23])?
    BatchToSpaceND BiasAdd BroadcastTo Cast Ceil ClipByValue Complex(Abs)? ConcatV2 Conj Const
    Conv[23]D(BackpropInput)? Cosh? Cum(prod|sum) DepthToSpace DepthwiseConv2dNative DivNoNan Einsum
    Elu (Not)?Equal Erfc? Exp(m1)? ExpandDims ExtractImagePatches I?R?FFT([23]D)? Fill
    Floor(Div|Mod)? FusedBatchNorm(V[23])?
    Gather(Nd|V2)? (Greater|Less)(Equal)? Identity Imag Is(Finite|Inf|Nan)
    LeakyRelu Log(1p|Softmax)? Logical(And|Not|Or) LRN Matrix(BandPart|Diag(Part)?(V[23])?|Inverse)
    Max(imum|Pool(3D)?)? Mean Min(imum)? MirrorPad Mul Neg OneHot OnesLike Pack Pad(V2)? Pow Prod
    Random(StandardNormal|Uniform) Range Rank Real(Div)? Reciprocal Relu6? Reshape ReverseV2
    Resize(Area|Bicubic|Bilinear|NearestNeighbor) Roll Round Rsqrt ScatterNd Select(V2)? Selu Shape
    Sigmoid Sign Sinh? Size Slice Soft(max|plus|sign) SpaceTo(BatchND|Depth) SplitV? Sqrt
    Square(dDifference)? Squeeze StopGradient StridedSlice Sub Sum Tanh? Tile TopKV2 Transpose
    Unpack Where ZerosLike
""")

# The members of a ragged or sparse tensor that a layer of Keras 2 may use
TENSOR_MEMBERS = _any_of(r"""
    (flat_)?values indices dense_shape (nested_)?(row_splits|row_lengths|value_rowids) nrows
    row_(starts|limits) bounding_shape with_((flat_)?values|row_splits_dtype) merge_dims
    to_(tensor|sparse)
    from_((nested_)?(row_splits|row_lengths|value_rowids)|row_(starts|limits)|uniform_row_length)
    from_(tensor|sparse)
""")
