FAULTS={}
first_seed_to_fail=None
