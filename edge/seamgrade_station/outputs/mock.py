"""gpiozero's mock pins, with a history that does not grow for ever."""

from collections import deque
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPin

_STATES_KEPT = 100


class _ForgetfulPin(MockPin):  # type: ignore[misc]
    def clear_states(self) -> None:
        super().clear_states()
        self.states: deque[Any] = deque(self.states, _STATES_KEPT)


def mock_factory() -> Any:
    return MockFactory(pin_class=_ForgetfulPin)
