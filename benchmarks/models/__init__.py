"""Whole models beside their own runtimes: speed, `startup` and `memory`. `ACLPY_TEST_MODELS` names their folder."""
