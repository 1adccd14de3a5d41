"""The command line's grammar, derived from the config dataclasses."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from ray_jobs.commands.configs import CONFIG_CLASSES, CommandConfig
from ray_jobs.terminal import escape_text
from summarizer.errors import InputError
from summarizer.options import Option, OptionField, build_config, list_options


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(escape_text(message))  # A shell glob can expand to any file name.


@dataclass(frozen=True, slots=True)
class _ArgumentType:
    """Adapts `option.parse` to argparse, which shows only an `ArgumentTypeError`'s message."""

    option: Option

    def __call__(self, text: str) -> Any:
        try:
            return self.option.parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None


class _VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"factsum {version('factsum')}")
        parser.exit()


class _CompletionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, _: Any, shell: Any, *__: Any) -> None:
        import shtab

        for action in _list_actions(parser):
            if action.nargs != 0 and not (action.choices or action.type):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
        print(shtab.complete(parser, shell))
        parser.exit()


def _list_actions(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    actions = list(parser._actions)
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for subparser in action.choices.values():
                actions += _list_actions(subparser)
    return actions


def parse_command(argv: Sequence[str] | None = None) -> CommandConfig:
    """Parse `argv`, by default the process's arguments, into a command's config.

    Raises:
        SystemExit: After printing help or a usage error.
        InputError: If the options conflict.
    """
    arguments = build_parser().parse_args(argv)
    return build_config(arguments.config_class, vars(arguments))


def build_parser(*, exit_on_error: bool = True) -> argparse.ArgumentParser:
    """Build the parser of all commands. `exit_on_error` is as for `ArgumentParser`."""
    parser = _ArgumentParser(
        prog="factsum",
        description="Short, traceable summaries of English articles, on Ray.",
        exit_on_error=exit_on_error,
    )
    parser.add_argument(
        "--version", action=_VersionAction, nargs=0, help="show the version and exit"
    )
    parser.add_argument(
        "--completion",
        action=_CompletionAction,
        choices=["bash", "zsh", "fish"],
        help='print a script for the shell, as in eval "$(factsum --completion bash)"',
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for config_class in CONFIG_CLASSES:
        subparser = subparsers.add_parser(
            config_class.command,
            help=config_class.__doc__,
            description=config_class.__doc__,
            epilog=f"example: factsum {config_class.command} {config_class.example}",
            argument_default=argparse.SUPPRESS,  # The dataclasses hold the defaults.
            exit_on_error=exit_on_error,
        )
        subparser.set_defaults(config_class=config_class)
        for field in list_options(config_class):
            _add_argument(subparser, field)
    return parser


def _add_argument(parser: argparse.ArgumentParser, field: OptionField) -> None:
    option = field.option
    settings: dict[str, Any] = {"help": option.help.replace("%", "%%")}
    if field.is_boolean:
        settings["action"] = "store_true"
    else:
        settings |= {"metavar": option.metavar, "choices": option.choices}
        if option.parse is not str:
            settings["type"] = _ArgumentType(option)
    if option.is_positional:
        parser.add_argument(field.name, nargs="+" if field.is_repeatable else None, **settings)
        return
    if field.is_repeatable:
        settings["action"] = "append"
    flags = [option.short_flag, field.flag] if option.short_flag else [field.flag]
    parser.add_argument(*flags, dest=field.name, required=field.is_required, **settings)
