"""Settings: the frozen, checked form of one table of the configuration."""

from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, ClassVar, Generic, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

from benchside.streams.text import configured_path


def _beside_configuration(path: Path, info: ValidationInfo) -> Path:
    if info.context and "folder" in info.context:
        return configured_path(info.context["folder"], str(path))
    if PureWindowsPath(path).root:  # Stored whole, perhaps by another kind of system.
        return path
    return Path.cwd() / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_beside_configuration)]
"""A path that is relative to the configuration file."""


class Settings(BaseModel):
    """Must survive `model_dump(mode="json")` and validation again: runs store them that way."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, allow_inf_nan=False
    )


SettingsT = TypeVar("SettingsT", bound=Settings)


class Configurable(Generic[SettingsT]):
    """Takes its `settings_type` from the brackets in `class Mine(Driver[MySettings])`."""

    settings_type: ClassVar[type[Settings]]

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for base in cls.__dict__.get("__orig_bases__", ()):
            for argument in get_args(base):
                if isinstance(argument, type) and issubclass(argument, Settings):
                    cls.settings_type = argument
