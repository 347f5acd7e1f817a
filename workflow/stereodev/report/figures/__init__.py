"""The specifications of all figures, which the workflow's steps and `Study.plot` share.

Each step imports only the module of its own figures, so that editing a figure reruns only the step
that draws it.
"""
