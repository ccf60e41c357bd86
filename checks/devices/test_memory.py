"""TensorFlow shares a card when it is told to. Each setting needs a process of its own."""

import pytest
import tensorflow as tf

from tfconform import nvidia
from tfconform.fresh import FreshProcess
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.subject import SUBJECT

MEGABYTE, CAP = 2**20, 512


def only_card(device: str) -> tf.config.PhysicalDevice:
    card = tf.config.list_physical_devices("GPU")[int(device.partition(":")[2])]
    tf.config.set_visible_devices(card, "GPU")
    return card


def fits(megabytes: int) -> bool:
    try:
        with tf.device("GPU:0"):
            return float(tf.fill([megabytes * MEGABYTE // 4], 1.0)[-1]) == 1
    except tf.errors.ResourceExhaustedError:
        return False


def share_taken_with_growth(device: str, bus: str) -> float:
    free = nvidia.free_bytes(bus)
    tf.config.experimental.set_memory_growth(only_card(device), True)
    assert fits(CAP // 8), "the card has no room for a small tensor"
    return 1 - nvidia.free_bytes(bus) / free


def fits_under_cap(device: str) -> list[bool]:
    limit = tf.config.LogicalDeviceConfiguration(memory_limit=CAP)
    tf.config.set_logical_device_configuration(only_card(device), [limit])
    return [fits(CAP // 4), fits(2 * CAP), fits(CAP // 4)]


@pytest.fixture
def bus(device: str, pytestconfig: pytest.Config) -> str:
    found = nvidia.bus_id(pytestconfig.stash[SUBJECT].environment, device)
    return found or pytest.skip("it needs an NVIDIA GPU")


@pytest.mark.api("tf.config.experimental.set_memory_growth")
def test_memory_growth(device: str, bus: str, target: Target) -> None:
    """Without growth TensorFlow takes over nine tenths of what is free."""
    # The variable that keeps our own workers polite would override the call under test.
    with FreshProcess({"TF_FORCE_GPU_ALLOW_GROWTH": None}) as process:
        share = process.submit(share_taken_with_growth, device, bus).result()
    target.under("memory growth: share of free memory taken", share, 0.8)


@pytest.mark.api("tf.config.set_logical_device_configuration")
@pytest.mark.usefixtures("bus")
def test_memory_cap(device: str, compare: Compare) -> None:
    """A tensor under the cap fits, one over it is refused, and the device still works after."""
    with FreshProcess() as process:
        compare(process.submit(fits_under_cap, device).result(), [True, False, True], what="fits")
