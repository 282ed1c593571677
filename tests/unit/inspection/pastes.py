"""Made-up output of the fabric's tools, in the layouts that their sources print."""

LEAF = 0x0002C90300AA0000
M_KEY = "0x5ec2e75ec2e7f00d"
SPEEDS = {"EDR": ("25.78125 Gbps", 2 << 8), "HDR": ("53.125 Gbps", 4 << 8), "NDR": ("106.25 Gbps", 8 << 8)}
WELL = [(4, "NDR")] * 3


def guid(host):
    return f"{0x0002C90300BB0000 + 16 * host:#018x}"


def hosts(links):
    """Each host has one adapter, on the port of leaf7 that has its number."""
    return [(number, f"n{number} mlx5_0", width, speed) for number, (width, speed) in enumerate(links, 1)]


def iblinkinfo(links=WELL, state="Active", hint=True, line_mode=False):
    adapters, switch = [], [] if line_mode else [f"Switch: {LEAF:#018x} MF0;leaf7:MQM9700/U1:"]
    for number, name, width, speed in hosts(links):
        link = f"==({width:2}X {SPEEDS[speed][0]:>18} {state:>6}/  LinkUp)==>"
        could = "(Could be 4X )" if width < 4 and hint else "( )"
        leaf, host = f"{1:6} {number:4}[  ]", f"{number + 10:6}    1[  ]"
        if line_mode:
            adapters.append(
                f'{guid(number)} "{name:>30}" {host} {link}  {LEAF:#018x} {leaf} "MF0;leaf7:MQM9700/U1" {could}'
            )
            switch.append(
                f'{LEAF:#018x} "{"MF0;leaf7:MQM9700/U1":>30}" {leaf} {link}  {guid(number)} {host} "{name}" {could}'
            )
        else:
            adapters += [f"CA: {name}:", f'      {guid(number)} {host} {link}  {leaf} "MF0;leaf7:MQM9700/U1" {could}']
            switch.append(f'      {leaf} {link}  {host} "{name}" {could}')
    return adapters + switch


def port_list(links=WELL):
    lines = [f"SW     1 60 {LEAF:#018x} 4x ???{'':36}'leaf7'"]
    for number, name, width, speed in hosts(links):
        leaf, host = f"SW     1 {number:2} {LEAF:#018x}", f"CA {number + 10:5}  1 {guid(number)}"
        lines += [
            f"{leaf} {width}x {speed} - {host} ( 'leaf7' - '{name}' )",
            f"{host} {width}x {speed} - {leaf} ( '{name}' - 'leaf7' )",
        ]
    return lines


def database(links=WELL, rise=0, more=()):
    nodes, ports, cables = [f'"leaf7",64,2,{LEAF:#x},{LEAF:#x},54002'], [], []
    for number, name, width, speed in hosts(links):
        nodes.append(f'"{name}",1,1,{guid(number)},{guid(number)},4129')
        rate = f"{ {1: 1, 2: 16, 4: 2}[width] },{SPEEDS[speed][1]}"
        ports += [f"{LEAF:#x},{number},{M_KEY},1,4,{rate}", f"{guid(number)},1,{M_KEY},{number + 10},4,{rate}"]
        cables.append(f"{LEAF:#x},{number},{guid(number)},1")
    blocks = {
        "NODES": ["NodeDesc,NumPorts,NodeType,SystemImageGUID,NodeGUID,DeviceID", *nodes],
        "PORTS": ["NodeGuid,PortNum,MKey,LID,PortState,LinkWidthActv,LinkSpeedActv", *ports],
        "PM_DELTA": ["NodeGUID,PortNumber,PortRcvErrorsExt", f"{LEAF:#x},1,{rise}"],
        **dict(more),
        "LINKS": ["NodeGuid1,PortNum1,NodeGuid2,PortNum2", *cables],
    }
    return [line for name, rows in blocks.items() for line in (f"START_{name}", *rows, f"END_{name}")]


def ibqueryerrors(**counts):
    values = "".join(f" [{name} == {value}]" for name, value in counts.items())
    rows = [f'Errors for {LEAF:#x} "leaf7"', *(f"   GUID {LEAF:#x} port {port}:{values}" for port in ("ALL", 9))]
    return [
        *(rows if counts else []),
        f"## Summary: 4 nodes checked, {int(bool(counts))} bad nodes found",
        f"##          67 ports checked, {int(bool(counts))} ports have errors beyond threshold",
    ]


def perfquery(**counts):
    names = ("SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors", "PortXmitDiscards")
    names += ("LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors")
    fields = (f"{f'{name}:':.<33}{counts.get(name, 0)}" for name in names)
    return ["# Port counters: Lid 12 port 1 (CapMask: 0x5A00)", "PortSelect:......................1", *fields]


def mlxlink(**changed):
    fields = {
        "State": "Active",
        "Speed": "IB-NDR",
        "Width": "4x",
        "Enabled Link Speed": "0x000000e1 (NDR,HDR,EDR,SDR)",
        "Supported Cable Speed": "0x000000e1 (NDR,HDR,EDR,SDR)",
        "Symbol BER": "15E-255",
        "Effective Physical BER": "15E-255",
        "Raw Physical BER": "3E-8",
        "Rx Power Current [dBm]": "1.2,0.9,1.1,1.4 [-8.4..6.5]",
        "Status Opcode": "0",
        "Recommendation": "No issue was observed",
    }
    names = {name.partition(" [")[0].lower().replace(" ", "_"): name for name in fields}
    fields |= {names[name]: value for name, value in changed.items()}
    return ["Operational Info", "-" * 16, *(f"{name:35}: {value} " for name, value in fields.items())]


def ibstat(state="Active", physical="LinkUp", name="mlx5_0"):
    port = [f"State: {state}", f"Physical state: {physical}", "Rate: 400", "Link layer: InfiniBand"]
    return [f"CA '{name}'", "\tNumber of ports: 1", "\tPort 1:", *(f"\t\t{line}" for line in port)]


def matrix(near, gpus=8):
    """`near` has the GPU of each NIC."""
    names = [f"GPU{gpu}" for gpu in range(gpus)] + [f"NIC{nic}" for nic in range(len(near))]
    close = {frozenset((f"GPU{gpu}", f"NIC{nic}")) for nic, gpu in enumerate(near)}

    def cell(one, other):
        return (
            " X "
            if one == other
            else "PIX"
            if {one, other} in close
            else "NV18"
            if one[0] == other[0] == "G"
            else "SYS"
        )

    rows = ["\t".join([one, *(cell(one, other) for other in names), "0-47"]) for one in names]
    return ["\t".join(["", *names, "CPU Affinity"]), *rows, *(f"  NIC{nic}: mlx5_{nic}" for nic in range(len(near)))]


def nccl_topology(nics=(0, 1), gdr=1, width=16):
    lines = ['<system version="1">', '<cpu numaid="0" arch="x86_64">']
    for index in range(2):
        lines += [
            f'<pci busid="0000:{index}0:00.0" class="0x060400">',
            f'<pci busid="0000:{index}1:00.0" class="0x030200" link_width="16"><gpu gdr="1"/></pci>',
        ]
        if index in nics:
            nic = f'<nic><net name="mlx5_{index}" gdr="{gdr}"/></nic>'
            lines.append(
                f'<pci busid="0000:{index}2:00.0" class="0x020700" link_width="{width if index else 16}">{nic}</pci>'
            )
        lines.append("</pci>")
    return [*lines, "</cpu>", "</system>"]


def osu_latency(microseconds=1.6, gb_per_s=45):
    rows = (f"{2**power:<10}{microseconds + 2**power / gb_per_s / 1000:18.2f}" for power in range(23))
    return ["# OSU MPI Latency Test v7.5", "# Size       Avg Latency(us)", *rows]


# By kind: output in which all is well, and output with a fault.
EXAMPLES = {
    "iblinkinfo": (iblinkinfo(), iblinkinfo([*WELL, (1, "NDR")])),
    "ibnetdiscover-ports": (port_list(), port_list([*WELL, (4, "EDR")])),
    "ibdiagnet-db": (database(), database([*WELL, (2, "NDR")])),
    "ibqueryerrors": (ibqueryerrors(LinkDownedCounter=1), ibqueryerrors(SymbolErrorCounter=65535)),
    "perfquery": (perfquery(), perfquery(PortRcvErrors=65535)),
    "mlxlink": (mlxlink(), mlxlink(symbol_ber="2E-9")),
    "nccl-topology": (nccl_topology(), nccl_topology(gdr=0)),
    "osu": (osu_latency(), osu_latency(24)),
}
