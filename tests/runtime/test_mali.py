"""The advice for a Mali board that lists no device, on a made-up file system."""

import os

from aclpy.runtime.drivers import mali


def test_a_mali_is_led_from_the_kernel_to_the_library(tmp_path, monkeypatch):
    def add(name, contents=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(contents)

    def advice(*registered):
        return " ".join(mali.obstacle(registered, tmp_path))

    assert not mali.is_present(tmp_path)
    add("proc/device-tree/compatible", "radxa,rock-5b\0rockchip,rk3588\0")
    assert mali.is_present(tmp_path)
    assert "--device /dev/mali0" in advice()
    add("sys/bus/platform/drivers/panthor/fb000000.gpu")
    assert "RUSTICL_ENABLE=panfrost" in advice()
    add("dev/mali0")
    assert "libmali, is not installed" in advice("libpocl.so")
    add("usr/lib/aarch64-linux-gnu/libmali.so")
    assert "libmali.so | sudo tee /etc/OpenCL/vendors/mali.icd" in advice()
    assert "mali_csffw.bin is missing" in advice("libmali.so")
    add("lib/firmware/mali_csffw.bin")
    assert "matches the kernel's driver" in advice("libmali.so")
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "usermod" in advice("libmali.so")
