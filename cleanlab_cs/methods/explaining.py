"""What a finished run's classifier looks at, as arrays."""

import numpy as np
import torch
from torch import Tensor

from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.methods.cs_isolate import CSIsolate, standardised
from cleanlab_cs.methods.table import METHODS
from cleanlab_cs.models import augment
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.gradcam import backbone_heat, grad_cam, on_one_scale
from cleanlab_cs.models.randomness import own_generator
from cleanlab_cs.models.storage import load_classifier, stored_weights
from cleanlab_cs.run import MODEL, STYLE_MODEL, Run
from cleanlab_cs.training.recipe import Recipe

_STYLES = 6
_STYLE_LAYERS = 3  # the first stage: later ones have only a few cells


class Explainer:
    """Explains one run. Heat maps are H × W in 0..1, at the resolution of the feature maps."""

    def __init__(self, run: Run) -> None:
        settings, self.recipe = run.summary["settings"], Recipe().with_values(run.summary["recipe"])
        self.classifier = load_classifier(
            run.folder / MODEL, settings["backbone"], settings["image_size"]
        ).requires_grad_(False)
        assert isinstance(self.classifier.trunk, Backbone)
        self.backbone = self.classifier.trunk
        self.isolate: CSIsolate | None = None
        if METHODS[settings["method"]].term == "cs-isolate":
            with own_generator(), stored_weights(run.folder / STYLE_MODEL) as state:
                shape = self.backbone.width, len(run.classes), len(state["own_id"])
                self.isolate = CSIsolate(self.recipe, *shape).eval().requires_grad_(False)
                self.isolate.load_state_dict(state)

    def load(self, images: ImageStore, image: int) -> Tensor:
        return torch.from_numpy(images.square(image, self.backbone.size)) / 255

    def ranking(self, image: Tensor) -> list[int]:
        """The classes, likeliest first."""
        return self.classifier(image[None])[0].argsort(descending=True).tolist()

    def class_heats(self, image: Tensor, labels: list[int]) -> list[np.ndarray]:
        """A map for each class, on one scale."""
        mixer = self.classifier.mixer
        usual_middle = mixer.centre[self.backbone.width :] if mixer else None

        def heat(label: int) -> Tensor:
            def logit(output: Tensor) -> Tensor:
                return self.classifier.logits(output)[0, label]

            return backbone_heat(self.backbone, image, logit, usual_middle)

        logits = self.classifier(image[None])[0, labels]
        return [each.numpy() for each in on_one_scale(list(map(heat, labels)), logits)]

    def factor_heat(self, image: Tensor) -> dict[str, np.ndarray]:
        """The paper's figure 9. Each factor's score is the squared length of its mean."""
        if self.isolate is None:
            return {}
        content = backbone_heat(self.backbone, image, lambda x: self._content(x).square().sum())
        pixels = standardised(augment.small_copy(image[None], self.recipe.architecture.copy_size))
        maps = self.isolate.style_trunk[:_STYLE_LAYERS](pixels).requires_grad_()
        style = self.isolate.style_mean(self.isolate.style_trunk[_STYLE_LAYERS:](maps))
        (gradients,) = torch.autograd.grad(style.square().sum(), maps)
        return {"content": content.numpy(), "style": grad_cam(maps[0], gradients[0]).numpy()}

    def restyled(self, image: Tensor) -> np.ndarray | None:
        """2 × styles × H × W × 3: styled views, and the plain image's content decoded in each."""
        if self.isolate is None:
            return None
        off = self.recipe.augmentation.switched_off
        views = augment.apply_style(
            image.repeat(_STYLES, 1, 1, 1), augment.style_bank(off)[:_STYLES]
        )
        small = augment.small_copy(views, self.recipe.architecture.copy_size)
        content = self._content(self.backbone(image[None])).expand(_STYLES, -1)
        return torch.stack([small, self.isolate.restyle(content, small)]).movedim(2, 4).numpy()

    def _content(self, features: Tensor) -> Tensor:
        return self.classifier.content(self.classifier.prepared(features))
