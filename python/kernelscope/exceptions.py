"""The errors that Kernelscope raises. Each message gives the cause and the next step."""


class ProfilerException(Exception):
    """A measurement could not be set up or completed."""


class NCUNotAvailableError(ProfilerException):
    """What measuring needs is missing. Nsight Python's name, kept so that its handlers match."""


class NoGPUError(NCUNotAvailableError):
    """There is no NVIDIA driver, or it sees no GPU."""


class NoCuptiError(NCUNotAvailableError):
    """CUPTI is missing or too old."""


class UnknownMetricError(ProfilerException):
    """The chip has no such metric."""


class NotPermittedError(ProfilerException):
    """The driver withholds counters or clock control from this user."""


class BusyError(ProfilerException):
    """Another measurement or tool holds what is needed."""


class UnsupportedError(ProfilerException):
    """The work can't be measured correctly in the way that was asked for."""


class NoWorkError(UnsupportedError):
    """The function ran nothing on the GPU, as with an empty grid."""


class LostDataError(ProfilerException):
    """Records went missing, so no number would be right."""


class MismatchError(ProfilerException, AssertionError):
    """A candidate's output differs from the baseline's, so their times were not compared."""


class FormatError(ProfilerException, ValueError):
    """A file is damaged, of an unknown kind, or from a newer version."""


class UsageError(ProfilerException, ValueError):
    """An option or a callback doesn't fit what was measured."""


class NoChartsError(ProfilerException, ImportError):
    """A page needs the chart library, which is not installed."""


class ThermalControlError(ProfilerException):
    """The GPU's temperature can't be watched or kept down."""


class CoolingTimeoutError(ThermalControlError):
    """The GPU stayed hot for longer than `thermal_timeout`."""
