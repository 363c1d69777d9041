"""Any timm model as a function from RGB images in 0..1 to one feature vector each."""

import difflib
import hashlib
import warnings
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from cleanlab_cs.errors import InputError, some
from cleanlab_cs.models import preact_resnet
from cleanlab_cs.models.randomness import own_generator
from cleanlab_cs.settings import DEFAULT_BACKBONE, THOROUGH_BACKBONE

_DINOV2_REPOSITORIES = {
    DEFAULT_BACKBONE: "facebook/dinov2-small",
    THOROUGH_BACKBONE: "facebook/dinov2-base",
}
_REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
}
_DINOV2_TO_TIMM = {
    "embeddings.cls_token": "cls_token",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "encoder.layer": "blocks",
    "attention.attention.query": "attn.qkv",
    "attention.output.dense": "attn.proj",
    "layer_scale1.lambda1": "ls1.gamma",
    "layer_scale2.lambda1": "ls2.gamma",
    "layernorm": "norm",
}


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, net: Any, size: int) -> None:
        super().__init__()
        self.name, self.net, self.size = name, net, size
        config = net.pretrained_cfg
        self.licence: str = config.get("license") or "unknown"
        self.register_buffer("mean", torch.tensor(config["mean"]).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(config["std"]).view(1, -1, 1, 1))
        self.eval()
        # Measured, because `num_features` is wrong for MobileNetV3 and VGG.
        with torch.no_grad():
            self.width: int = self(torch.zeros(1, 3, size, size)).shape[1]

    def forward(self, images: Tensor) -> Tensor:
        """N × 3 × size × size in 0..1 to N × width."""
        return self.net((images - self.mean) / self.std).flatten(1)

    def is_mostly_linear(self) -> bool:
        """True of transformers, and false of convolutional networks."""
        linear = sum(m.weight.numel() for m in self.modules() if isinstance(m, nn.Linear))
        return 2 * linear > sum(parameter.numel() for parameter in self.parameters())

    @torch.no_grad()
    def accepts(self, size: int) -> bool:
        """Whether it can run at `size`. Most transformers have one size, and pooling needs room."""
        was_training = self.training
        try:
            self.eval()(self.mean.new_zeros(1, 3, size, size))
        except (AssertionError, RuntimeError, ValueError):
            return False
        finally:
            self.train(was_training)
        return True

    def digest(self) -> str:
        digest = hashlib.sha256()
        for tensor in self.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy())
        return digest.hexdigest()[:16]


def load_backbone(name: str, size: int | None, weights: Path | None, on_cpu: bool) -> Backbone:
    """The pretrained backbone, from its hub or from `weights`."""
    config, size = _config(name), size or _default_size(name, on_cpu)
    if name in preact_resnet.WIDTHS:
        raise InputError(
            f"--backbone {name} is only ever trained from scratch. Choose another, or audit with "
            "--train scratch and no --weights."
        )
    if not (weights or config.get("hf_hub_id") or config.get("url") or config.get("file")):
        raise InputError(
            f"--backbone {name} has no pretrained weights. Choose another, pass --weights FILE, "
            "or audit with --train scratch."
        )
    try:
        source = _weight_source(name, weights)
        with own_generator():
            net = _create(name, size, config, pretrained=True, **source)
    except Exception as error:  # the hub's client, torch and timm each have their own errors
        build_backbone(name, size)  # says so if the size is at fault
        if weights:
            raise InputError(
                f"--weights {weights} does not load into {name} ({_gist(error)}). "
                "Give this backbone's own .safetensors file."
            ) from error
        raise InputError(
            f"The weights of {name} could not be downloaded ({_gist(error)}). Check the network, "
            "or fetch them elsewhere and pass --weights FILE."
        ) from error
    return _sized(name, net, size)


def thorough_backbone(first: Backbone, on_cpu: bool) -> Backbone:
    """The larger network that `--thorough` adds to `first`."""
    size = first.size if "dinov2" in first.name else None
    try:
        return load_backbone(THOROUGH_BACKBONE, size, None, on_cpu)
    except InputError as error:
        raise InputError(
            f"--thorough needs {_DINOV2_REPOSITORIES[THOROUGH_BACKBONE]}, which could not be "
            f"downloaded ({_gist(error.__cause__ or error)}). Check the network, or leave it out."
        ) from error


def random_backbone(name: str, size: int | None, seed: int, on_cpu: bool) -> Backbone:
    with own_generator():
        torch.manual_seed(seed)
        backbone = build_backbone(name, size or _default_size(name, on_cpu))
    backbone.licence = "trained on your images alone"
    return backbone


def build_backbone(name: str, size: int) -> Backbone:
    """The same network with random weights, for a stored run to fill."""
    config = _config(name)
    try:
        net = _create(name, size, config, pretrained=False)
    except (AssertionError, RuntimeError, TypeError, ValueError, ZeroDivisionError) as error:
        raise _wrong_size(name, size, error) from error
    return _sized(name, net, size)


def definition_of(name: str) -> str | None:
    """The `config.json` of a backbone that timm itself does not list."""
    source, place = timm.models.parse_model_name(name)
    if source == "hf-hub":
        repository, _, revision = place.partition("@")
        place = str(
            Path(hf_hub_download(repository, "config.json", revision=revision or None)).parent
        )
    return Path(place, "config.json").read_text("utf-8") if source else None


def _default_size(name: str, on_cpu: bool) -> int:
    return (168 if on_cpu else 224) if "dinov2" in name else _config(name)["input_size"][-1]


def _config(name: str) -> dict[str, Any]:
    if name in preact_resnet.WIDTHS:
        return preact_resnet.CONFIG
    try:
        if ":" not in name:
            registered: Any = timm.models.get_pretrained_cfg(name, allow_unregistered=False)
            return dict(registered.to_dict())
        with torch.device("meta"):
            net: Any = timm.create_model(name, pretrained=False)
        return dict(net.pretrained_cfg) | {"file": name}
    except Exception as error:
        close = difflib.get_close_matches(name, timm.list_pretrained(), 3, cutoff=0.5)
        hint = f"Did you mean {some(close)}?" if close else "Try resnet18.a1_in1k."
        cause = f" ({_gist(error)})" if ":" in name else ""
        raise InputError(f"--backbone {name!r} is not a timm model{cause}. {hint}") from error


def _create(name: str, size: int, config: dict[str, Any], **options: Any) -> nn.Module:
    if name in preact_resnet.WIDTHS:
        return preact_resnet.PreActResNet(preact_resnet.WIDTHS[name])
    if config.get("fixed_input_size") and (size, size) != tuple(config["input_size"][-2:]):
        options["img_size"] = size
    if options.get("pretrained") and name in _DINOV2_REPOSITORIES:
        options["weight_init"] = "skip"  # drawing weights takes longer than loading them
    return timm.create_model(name, num_classes=0, **options)


def _sized(name: str, net: nn.Module, size: int) -> Backbone:
    try:
        return Backbone(name, net, size)
    except (AssertionError, RuntimeError, ValueError) as error:
        raise _wrong_size(name, size, error) from error


def _wrong_size(name: str, size: int, error: Exception) -> InputError:
    # Leaving the flag out would not help where a recipe gave the size.
    usual = _default_size(name, on_cpu=True)
    fix = "Choose another --backbone." if size == usual else f"Give --image-size {usual}."
    return InputError(f"--image-size {size} does not suit {name} ({_gist(error)}). {fix}")


def _weight_source(name: str, weights: Path | None) -> dict[str, Any]:
    repository = _DINOV2_REPOSITORIES.get(name.removesuffix(".lvd142m"))
    if repository and weights is None:
        with warnings.catch_warnings(action="ignore"):
            revision = _REVISIONS[repository]
            weights = Path(hf_hub_download(repository, "model.safetensors", revision=revision))
    if weights is None:
        return {}
    source: dict[str, Any] = {"file": str(weights)}
    if weights.suffix == ".safetensors":
        state = load_file(weights)
        source = {"state_dict": _rename_dinov2(state) if "layernorm.bias" in state else state}
    return {"pretrained_cfg_overlay": source | {"custom_load": weights.suffix == ".npz"}}


def _rename_dinov2(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The makers' checkpoint under timm's names, which join query, key and value."""
    renamed = {}
    for key, tensor in state.items():
        if "mask_token" in key or ".key." in key or ".value." in key:
            continue
        if ".query." in key:
            tensor = torch.cat([state[key.replace("query", p)] for p in ("query", "key", "value")])
        for theirs, ours in _DINOV2_TO_TIMM.items():
            key = key.replace(theirs, ours)
        renamed[key] = tensor.float()
    return renamed


def _gist(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:120].rstrip(".: ")
