"""A few frames of a video file, evenly spaced."""

import io
from pathlib import Path

import numpy as np

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.errors import DamagedImageError, UnsupportedImageError
from unicap.model.images import Preprocessing, decode_image

# Other formats, such as playlists, may name further files or addresses.
_OPTIONS = (("format_whitelist", "mov,matroska,avi,mpeg,mpegts,ogg,flv"), ("protocol_whitelist", "none"))
_LARGEST = 2048  # Pixels a side, which keeps any frame within the limits on images.


def sample_frames(path: Path, count: int, preprocessing: Preprocessing) -> Pixels:
    """[frames, size, size, 3], upright. A stated length may be wrong, so the whole video is decoded."""
    try:
        import av
    except ImportError:
        raise UnsupportedImageError(
            f"{path} is a video. To read it, install the extra: pip install '.[video]'"
        ) from None
    kept: list[Pixels] = []
    stride = 1
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", container_options=dict(_OPTIONS))
        except (av.FFmpegError, OSError) as error:
            raise UnsupportedImageError(f"{path} is not a readable video. Convert it to MP4.") from error
        with container:
            try:
                for number, frame in enumerate(container.decode(video=0) if container.streams.video else ()):
                    if number % stride == 0:
                        picture = frame.to_image().rotate(frame.rotation, expand=True)  # type: ignore[no-untyped-call]
                        picture.thumbnail((_LARGEST, _LARGEST))
                        picture.save(bitmap := io.BytesIO(), "BMP")
                        kept.append(decode_image(bitmap.getvalue(), preprocessing))
                    if len(kept) == 4 * count:
                        kept, stride = kept[::2], 2 * stride
            except av.FFmpegError as error:
                raise DamagedImageError(
                    f"The video {path} is damaged: {error.strerror}. Copy it again."
                ) from error
    if not kept:
        raise DamagedImageError(f"{path} has no video frames. Name a file that has.")
    return np.stack(
        [kept[(2 * at + 1) * len(kept) // (2 * count)] for at in range(count)] if len(kept) > count else kept
    )
