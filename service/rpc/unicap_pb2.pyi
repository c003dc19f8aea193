from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CaptionRequest(_message.Message):
    __slots__ = ("image", "id", "style", "beam_size", "n", "max_tokens", "prefix", "keyword", "avoid", "neutral", "temperature", "top_p", "seed", "region", "ordered", "read_text", "detailed", "context", "writer", "language", "instructions")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    STYLE_FIELD_NUMBER: _ClassVar[int]
    BEAM_SIZE_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    KEYWORD_FIELD_NUMBER: _ClassVar[int]
    AVOID_FIELD_NUMBER: _ClassVar[int]
    NEUTRAL_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    TOP_P_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    ORDERED_FIELD_NUMBER: _ClassVar[int]
    READ_TEXT_FIELD_NUMBER: _ClassVar[int]
    DETAILED_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTIONS_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    id: str
    style: str
    beam_size: int
    n: int
    max_tokens: int
    prefix: str
    keyword: _containers.RepeatedScalarFieldContainer[str]
    avoid: _containers.RepeatedScalarFieldContainer[str]
    neutral: bool
    temperature: float
    top_p: float
    seed: int
    region: _containers.RepeatedCompositeFieldContainer[Box]
    ordered: bool
    read_text: str
    detailed: bool
    context: str
    writer: str
    language: str
    instructions: str
    def __init__(self, image: _Optional[bytes] = ..., id: _Optional[str] = ..., style: _Optional[str] = ..., beam_size: _Optional[int] = ..., n: _Optional[int] = ..., max_tokens: _Optional[int] = ..., prefix: _Optional[str] = ..., keyword: _Optional[_Iterable[str]] = ..., avoid: _Optional[_Iterable[str]] = ..., neutral: _Optional[bool] = ..., temperature: _Optional[float] = ..., top_p: _Optional[float] = ..., seed: _Optional[int] = ..., region: _Optional[_Iterable[_Union[Box, _Mapping]]] = ..., ordered: _Optional[bool] = ..., read_text: _Optional[str] = ..., detailed: _Optional[bool] = ..., context: _Optional[str] = ..., writer: _Optional[str] = ..., language: _Optional[str] = ..., instructions: _Optional[str] = ...) -> None: ...

class Box(_message.Message):
    __slots__ = ("x0", "y0", "x1", "y1")
    X0_FIELD_NUMBER: _ClassVar[int]
    Y0_FIELD_NUMBER: _ClassVar[int]
    X1_FIELD_NUMBER: _ClassVar[int]
    Y1_FIELD_NUMBER: _ClassVar[int]
    x0: float
    y0: float
    x1: float
    y1: float
    def __init__(self, x0: _Optional[float] = ..., y0: _Optional[float] = ..., x1: _Optional[float] = ..., y1: _Optional[float] = ...) -> None: ...

class CaptionResponse(_message.Message):
    __slots__ = ("caption", "style", "confidence", "keywords", "alternatives", "model", "regions", "kind", "text", "tags", "reliability", "details", "review", "written_by", "writer_outcome", "language")
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    STYLE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    REGIONS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    RELIABILITY_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    REVIEW_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_BY_FIELD_NUMBER: _ClassVar[int]
    WRITER_OUTCOME_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    caption: str
    style: str
    confidence: float
    keywords: _containers.RepeatedCompositeFieldContainer[Keyword]
    alternatives: _containers.RepeatedCompositeFieldContainer[Alternative]
    model: str
    regions: _containers.RepeatedCompositeFieldContainer[Box]
    kind: str
    text: _containers.RepeatedCompositeFieldContainer[TextLine]
    tags: _containers.RepeatedCompositeFieldContainer[Tag]
    reliability: float
    details: _containers.RepeatedCompositeFieldContainer[Detail]
    review: bool
    written_by: str
    writer_outcome: str
    language: str
    def __init__(self, caption: _Optional[str] = ..., style: _Optional[str] = ..., confidence: _Optional[float] = ..., keywords: _Optional[_Iterable[_Union[Keyword, _Mapping]]] = ..., alternatives: _Optional[_Iterable[_Union[Alternative, _Mapping]]] = ..., model: _Optional[str] = ..., regions: _Optional[_Iterable[_Union[Box, _Mapping]]] = ..., kind: _Optional[str] = ..., text: _Optional[_Iterable[_Union[TextLine, _Mapping]]] = ..., tags: _Optional[_Iterable[_Union[Tag, _Mapping]]] = ..., reliability: _Optional[float] = ..., details: _Optional[_Iterable[_Union[Detail, _Mapping]]] = ..., review: _Optional[bool] = ..., written_by: _Optional[str] = ..., writer_outcome: _Optional[str] = ..., language: _Optional[str] = ...) -> None: ...

class TextLine(_message.Message):
    __slots__ = ("text", "box", "confidence")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    text: str
    box: Box
    confidence: float
    def __init__(self, text: _Optional[str] = ..., box: _Optional[_Union[Box, _Mapping]] = ..., confidence: _Optional[float] = ...) -> None: ...

class Tag(_message.Message):
    __slots__ = ("word", "score")
    WORD_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    word: str
    score: float
    def __init__(self, word: _Optional[str] = ..., score: _Optional[float] = ...) -> None: ...

class Detail(_message.Message):
    __slots__ = ("caption", "box")
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    caption: str
    box: Box
    def __init__(self, caption: _Optional[str] = ..., box: _Optional[_Union[Box, _Mapping]] = ...) -> None: ...

class Keyword(_message.Message):
    __slots__ = ("word", "score")
    WORD_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    word: str
    score: float
    def __init__(self, word: _Optional[str] = ..., score: _Optional[float] = ...) -> None: ...

class Alternative(_message.Message):
    __slots__ = ("caption", "confidence")
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    caption: str
    confidence: float
    def __init__(self, caption: _Optional[str] = ..., confidence: _Optional[float] = ...) -> None: ...

class CaptionResult(_message.Message):
    __slots__ = ("id", "response", "error")
    ID_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    response: CaptionResponse
    error: Error
    def __init__(self, id: _Optional[str] = ..., response: _Optional[_Union[CaptionResponse, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "detail")
    CODE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    code: str
    detail: str
    def __init__(self, code: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class ScoreRequest(_message.Message):
    __slots__ = ("image", "caption", "reference")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    caption: _containers.RepeatedScalarFieldContainer[str]
    reference: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, image: _Optional[bytes] = ..., caption: _Optional[_Iterable[str]] = ..., reference: _Optional[_Iterable[str]] = ...) -> None: ...

class ScoreResponse(_message.Message):
    __slots__ = ("scores", "metric", "encoder", "weight")
    SCORES_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    scores: _containers.RepeatedCompositeFieldContainer[CaptionScore]
    metric: str
    encoder: str
    weight: float
    def __init__(self, scores: _Optional[_Iterable[_Union[CaptionScore, _Mapping]]] = ..., metric: _Optional[str] = ..., encoder: _Optional[str] = ..., weight: _Optional[float] = ...) -> None: ...

class CaptionScore(_message.Message):
    __slots__ = ("caption", "score")
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    caption: str
    score: float
    def __init__(self, caption: _Optional[str] = ..., score: _Optional[float] = ...) -> None: ...

class EmbedRequest(_message.Message):
    __slots__ = ("image", "text")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    text: str
    def __init__(self, image: _Optional[bytes] = ..., text: _Optional[str] = ...) -> None: ...

class EmbedResponse(_message.Message):
    __slots__ = ("vector", "encoder")
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    vector: _containers.RepeatedScalarFieldContainer[float]
    encoder: str
    def __init__(self, vector: _Optional[_Iterable[float]] = ..., encoder: _Optional[str] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Model(_message.Message):
    __slots__ = ("name", "styles", "default_style", "encoder", "limits", "scores", "writer")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    STYLES_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_STYLE_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    name: str
    styles: _containers.RepeatedScalarFieldContainer[str]
    default_style: str
    encoder: Encoder
    limits: Limits
    scores: _containers.ScalarMap[str, float]
    writer: str
    def __init__(self, name: _Optional[str] = ..., styles: _Optional[_Iterable[str]] = ..., default_style: _Optional[str] = ..., encoder: _Optional[_Union[Encoder, _Mapping]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., scores: _Optional[_Mapping[str, float]] = ..., writer: _Optional[str] = ...) -> None: ...

class Encoder(_message.Message):
    __slots__ = ("name", "runtime", "image_size")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_FIELD_NUMBER: _ClassVar[int]
    IMAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    name: str
    runtime: str
    image_size: int
    def __init__(self, name: _Optional[str] = ..., runtime: _Optional[str] = ..., image_size: _Optional[int] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("max_image_bytes", "max_pixels", "max_images", "max_beam_size", "max_tokens", "timeout_seconds", "writer_seconds")
    MAX_IMAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_PIXELS_FIELD_NUMBER: _ClassVar[int]
    MAX_IMAGES_FIELD_NUMBER: _ClassVar[int]
    MAX_BEAM_SIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WRITER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    max_image_bytes: int
    max_pixels: int
    max_images: int
    max_beam_size: int
    max_tokens: int
    timeout_seconds: float
    writer_seconds: float
    def __init__(self, max_image_bytes: _Optional[int] = ..., max_pixels: _Optional[int] = ..., max_images: _Optional[int] = ..., max_beam_size: _Optional[int] = ..., max_tokens: _Optional[int] = ..., timeout_seconds: _Optional[float] = ..., writer_seconds: _Optional[float] = ...) -> None: ...
