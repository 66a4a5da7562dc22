"""Faults put into the product on purpose, and deaths at the worst moments to bring them out."""

import contextlib
import os
import signal
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchside.client.writer import Writer
from benchside.hub.hub import Hub
from benchside.hub.intake import Intake
from benchside.hub.protocol import Reply
from benchside.journal import records
from benchside.recording import datasets, writer
from benchside.streams import Block, Close, Status
from campaign.patches import replace


def _die_once(why: str) -> None:
    with contextlib.suppress(FileExistsError):
        (Path(os.environ["CAMPAIGN_FOLDER"]) / f"died {why}").touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)


def die_around_acknowledgements() -> None:
    on_write, writes = Hub.on_write, Counter[str]()

    def dying(self: Hub, header: dict[str, Any], data: records.Buffer) -> Reply:
        if writes["probe"] > 10:
            _die_once("after acknowledging")
        reply = on_write(self, header, data)
        writes[header["stream"]] += bool(data)
        if header["stream"] == "probe" and writes["probe"] > 5 and "reopen" not in reply.header:
            _die_once("before acknowledging")
        return reply

    replace(Hub, "on_write", dying)


def die_while_sealing() -> None:
    create_dataset = h5py.Group.create_dataset

    def dying(*arguments: Any, **options: Any) -> h5py.Dataset:
        _die_once("while sealing")
        return create_dataset(*arguments, **options)

    replace(h5py.Group, "create_dataset", dying)


def no_check_for_repeats() -> None:
    from_source = Intake.from_source

    def credulous(self: Intake, stream: str, sender: int, data: records.Buffer, *rest: Any) -> Any:
        if first := next(iter(records.split(data)), None):
            self.runs.ledger.sequences[stream][sender] = max(0, first.sequence - 1)
        return from_source(self, stream, sender, data, *rest)

    replace(Intake, "from_source", credulous)


def acknowledging_before_writing() -> None:
    from_source, unwritten = Intake.from_source, [b""]

    def hasty(self: Intake, stream: str, sender: int, data: records.Buffer, *rest: Any) -> Any:
        if stream != "probe":
            return from_source(self, stream, sender, data, *rest)
        reply = from_source(self, stream, sender, unwritten.pop(), *rest)
        unwritten.append(bytes(data))
        sequences = [record.sequence for record in records.split(data)]
        return reply | {"acknowledged": max(sequences, default=0)}

    replace(Intake, "from_source", hasty)


def no_ledger() -> None:
    on_lease = Hub.on_lease

    def forgetful(*arguments: Any) -> Reply:
        header, data = on_lease(*arguments)
        return Reply(header | {"ledger": {}}, data)

    replace(Hub, "on_lease", forgetful)


def writing_the_file_in_place() -> None:
    @contextlib.contextmanager
    def in_place(path: Path) -> Iterator[Path]:
        yield path

    replace(writer, "whole_file", in_place)


def storing_fewer_digits() -> None:
    append = datasets.DatasetWriter.append

    def rounding(self: datasets.DatasetWriter, values: np.ndarray) -> None:
        append(self, values.round(1) if values.dtype == np.float64 else values)

    replace(datasets.DatasetWriter, "append", rounding)


def no_mark_at_a_gap() -> None:
    send = Writer._send

    def silent(self: Writer, message: Any, remember: Any) -> None:
        if isinstance(message, Close) and message.status == Status.ABANDONED:
            message = Close()
        send(self, message, remember)

    replace(Writer, "_send", silent)


def live_results_that_are_slightly_off() -> None:
    send = Writer._send

    def off(self: Writer, message: Any, remember: Any) -> None:
        if isinstance(message, Block) and "scores" in message:
            message = message.replace(scores=message["scores"] * 1.001)
        send(self, message, remember)

    replace(Writer, "_send", off)
