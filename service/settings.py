"""Every setting of the server. Each is a flag of `unicap serve` and a `UNICAP_*` variable."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from unicap.model.contract.errors import UnicapError
from unicap.model.runtime.http import base_url

MIB = 2**20


class ModelSettings(BaseSettings):
    """What it takes to caption in this process."""

    model_config = SettingsConfigDict(
        env_prefix="UNICAP_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    model: str | None = Field(None, description="A bundle's folder or hub repository; else the starter.")
    regions_model: Path | None = Field(None, description="A bundle for regions; else the one that ships.")
    scorer: str | None = Field(
        None, description="A tuned scorer's file, untuned, or large, which also sharpens `review`."
    )
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N; to serve, also a list.")
    precision: Literal["fast", "exact"] = Field("fast", description="exact runs everything in fp32.")
    triton_url: str | None = Field(None, description="HOST:PORT of Triton's gRPC; else CLIP runs in process.")
    clip_dir: Path | None = Field(None, description="A folder with CLIP's files, to use in place of the hub.")
    threads: int | None = Field(None, ge=1, description="Cores to use; else all that the container allows.")
    max_batch_size: int | None = Field(None, ge=1, description="Images in a batch; else 8, or 128 on a GPU.")
    max_image_bytes: int = Field(64 * MIB, ge=1, le=1024 * MIB, description="The largest image file.")
    max_pixels: int = Field(250_000_000, ge=1, description="The largest image, in pixels.")
    decode_memory_bytes: int = Field(
        1024 * MIB, ge=1, description="Memory for images that are being decoded."
    )
    max_queue: int | None = Field(
        None,
        ge=1,
        description="Images accepted and not yet answered; past it, 429. Else 64, or 512 for each GPU.",
    )
    max_queue_bytes: int = Field(512 * MIB, ge=1, description="Uploaded bytes held at once; past it, 429.")
    max_images: int = Field(
        32,
        ge=1,
        description="Images in a request to /captions; also bounds costly work and reading.",
    )
    timeout: float = Field(
        30, gt=0, description="Seconds from a finished upload to its answer; past it, 504."
    )
    writer_url: str | None = Field(
        None, description="An OpenAI-compatible server, as in http://host:port/v1. Pictures are sent there."
    )
    writer_model: str | None = Field(None, validate_default=True, description="Its name for the large model.")
    writer_api_key: SecretStr | None = Field(None, description="Its key, if it wants one.")
    writer_timeout: float = Field(60, gt=0, description="Seconds that the writer has for one picture.")
    writer_concurrency: int = Field(4, ge=1, description="Pictures that each worker has with the writer.")
    writer_queue: int = Field(64, ge=1, description="Pictures with the writer or waiting for it.")

    @field_validator("writer_url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if url:
            try:
                base_url(url)
            except UnicapError:
                raise ValueError("write it as http://host:port/v1") from None
        return url or None

    @field_validator("writer_model")
    @classmethod
    def _goes_with_an_address(cls, model: str | None, others: ValidationInfo) -> str | None:
        if "writer_url" in others.data and bool(model) != bool(others.data["writer_url"]):
            raise ValueError("a writer needs both this and --writer-url")
        return model or None


class Settings(ModelSettings):
    workers: int | None = Field(
        None, ge=1, le=256, description="Processes that take requests; else 1, or on a GPU most of the cores."
    )
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The REST port; 0 picks a free one.")
    grpc_port: int = Field(50051, ge=0, le=65535, description="The gRPC port; 0 picks a free one.")
    root_path: str = Field(
        "",
        pattern=r"^(/[A-Za-z0-9._~-]+)*/?$",
        description="The prefix under which a proxy serves this, as in /unicap.",
    )
    max_connections: int = Field(4096, ge=1, le=2**20, description="Open connections on each port.")
    api_key: SecretStr | None = Field(None, description="Bearer keys, separated by commas; else no key.")
    allowed_hosts: str = Field(
        "", description="Names to answer to besides loopback's, with commas; * is any."
    )
    cors_origins: str | None = Field(None, description="Origins that browsers may call from, with commas.")
    upload_timeout: float = Field(
        15, gt=0, description="Seconds for a request's headers, and that its upload may stall."
    )
    drain_timeout: float = Field(40, ge=0, description="Seconds to finish accepted requests on SIGTERM.")
    log_format: Literal["auto", "json", "text"] = Field("auto", description="auto is text on a terminal.")

    @field_validator("root_path")
    @classmethod
    def _without_last_slash(cls, path: str) -> str:
        return path.rstrip("/")

    @field_validator("allowed_hosts")
    @classmethod
    def _names_without_ports(cls, hosts: str) -> str:
        names = [re.sub(r":\d+$", "", name) for name in hosts.lower().replace(",", " ").split()]
        for name in names:
            if not re.fullmatch(r"\*|(\*\.)?[a-z0-9_.-]+|\[?[0-9a-f:.]+\]?", name):
                raise ValueError(f"write {name!r} as a bare name, such as example.com or *.example.com")
        return ",".join(names)

    @property
    def whole_upload_timeout(self) -> float:
        """So that an upload that trickles ends too."""
        return 20 * self.upload_timeout


def explain(error: ValidationError) -> UnicapError:
    problems = []
    for problem in error.errors():
        name = str(problem["loc"][0])
        problems.append(f"--{name.replace('_', '-')} (UNICAP_{name.upper()}): {problem['msg']}.")
    return UnicapError(" ".join(problems))
