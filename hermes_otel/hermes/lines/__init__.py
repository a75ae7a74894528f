"""The log lines that the sidecar understands: one module a subject, one class a kind of line.

A kind is a subclass of `LogEvent` that declares its fields, under `@line` with each form in which
a release writes it. `forms.py` says how a form is written, and `catalogue.py` lists the modules.
"""
