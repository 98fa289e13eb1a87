"""Starting the command in a test, without paying for its whole start-up each time.

A warm process (warm.py) sets Django up, imports the common modules and loads the model once
(preloading.py). It then forks for each command that a test starts (launcher.py). The fork is a real
process with its own environment, settings, folder, descriptors, signals and exit status.

A command gets a fresh interpreter instead if a fork could behave differently: when the test changes
a variable that Python reads as it starts, passes an option such as `preexec_fn`, or runs something
other than one of the product's commands. Forks share a hash seed, so set PYTHONHASHSEED in a test
that needs another. FRESH_PROCESSES=1 turns forking off.
"""
