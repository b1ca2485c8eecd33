"""Names for the columns of a delimited file that has no header."""

import logging
from collections.abc import Callable, Sequence

from streamdet._api.errors import UsageError
from streamdet.parsing import _values as values
from streamdet.parsing._column_types import is_date, is_recent_epoch

# Layouts that come without a header, by their width and the places of their first two addresses.
_KNOWN = {
    # UNSW-NB15 as it is published.
    (49, 0, 2): """srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service Sload
        Dload Spkts Dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len Sjit Djit Stime Ltime
        Sintpkt Dintpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login
        ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm
        ct_dst_src_ltm attack_cat Label""",
    # nfdump -q -o csv, as far as it is used.
    (48, 3, 4): "ts te td sa da sp dp pr flg fwd stos ipkt ibyt opkt obyt",
    # The same from nfdump 1.7.5.
    (10, 3, 5): "firstSeen duration proto srcAddr srcPort dstAddr dstPort packets bytes flows",
}

_log = logging.getLogger(__name__)


def names_from_content(rows: Sequence[Sequence[str]], width: int, setting: str) -> list[str]:
    """Empty for a column whose meaning does not show. `setting` is the option that names them all."""

    def holding(test: Callable[[str], object]) -> list[int]:
        columns = enumerate(zip(*rows, strict=True))
        return [at for at, cells in columns if sum(bool(test(cell)) for cell in cells) * 2 > len(cells)]

    addresses = holding(values.read_address)
    if len(addresses) > 1 and (known := _KNOWN.get((width, addresses[0], addresses[1]))):
        return (known.split() + [""] * width)[:width]
    advice = f"name all {width} columns in order, as in --set {setting}=time,src,dst,..."
    if len(addresses) > 2:
        raise UsageError(f"it has no header and {len(addresses)} columns of addresses; {advice}")
    # Without addresses, large numbers are more likely measurements than instants.
    moments = holding(is_date) or (holding(is_recent_epoch) if addresses else [])
    found = dict(zip(addresses, ("src", "dst"), strict=False)) | dict.fromkeys(moments[:1], "time")
    if len(addresses) == 2 and len(found) < width:
        _log.warning("flows without a header: only %s are used; %s", ", ".join(found.values()), advice)
    return [found.get(at, "") for at in range(width)]
