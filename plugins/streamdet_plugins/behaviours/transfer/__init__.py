"""Signs of delivery and theft: programs that come in, and data and floods that go out."""

from streamdet_plugins.behaviours.transfer.downloads import ProgramByHttp, ProgramInFile
from streamdet_plugins.behaviours.transfer.uploads import (
    Flood,
    FloodOnTarget,
    FtpUpload,
    MassMail,
    RareUpload,
)

SIGNS = (ProgramByHttp, ProgramInFile, RareUpload, FtpUpload, Flood, FloodOnTarget, MassMail)
