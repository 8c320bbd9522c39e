"""What can go wrong. A callable's own exception is raised as itself."""


class Error(Exception):
    """Any failure of exir's. Its message gives the place, the cause and what to do."""


class InputError(Error, ValueError):
    """A table, a file or a value is malformed, ambiguous or over a limit."""


class UsageError(Error, ValueError, TypeError):
    """A keyword is missing, has a wrong type or value, or does not fit the others."""


class UnknownNameError(Error, LookupError):
    """No keyword, axiom, column, query or document has that name."""


class MismatchError(Error, ValueError):
    """Inputs that are each sound do not belong together."""


class TooLittleEvidenceError(Error):
    """There are too few queries or pairs to answer."""


class FileError(Error, OSError):
    """Reading or writing failed."""


class ServerError(Error):
    """A server could not be reached, refused, or answered in part."""


class RankerError(Error):
    """A ranker failed, or its scores cannot be used."""


class InternalError(Error):
    """A fault of exir's own."""


for _kind in (Error, *Error.__subclasses__()):
    _kind.__module__ = "exir"
