"""The errors that a user can act on. Each message gives the cause and the remedy."""


class InputError(ValueError):
    """A text, file, setting or bundle that cannot be used as given."""


class JobError(RuntimeError):
    """A job stopped before it finished. The same command resumes it."""


class StorageAccessError(InputError):
    """A wrong bucket, credential or permission. It fails the job, and never rejects a row."""
