---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# Whether tasks that need root use become. (bool)
# railwright_become: true

# The site's own name for the group `subnet_managers`. Set it for all hosts. (str)
# railwright_subnet_managers: subnet_managers

# The site's own name for the group `gpu_nodes`. Set it for all hosts. (str)
# railwright_gpu_nodes: gpu_nodes

# The site's own name for the group `ib_switches`, the managed switches. Set it for all hosts. (str)
# railwright_ib_switches: ib_switches
