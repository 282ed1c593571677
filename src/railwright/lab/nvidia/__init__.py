"""Stand-ins for NVIDIA's closed programs and devices. None of them is the real thing, and none measures anything.

Each follows the documented behaviour, failures included, and answers from the state in `state.py`.
"""
