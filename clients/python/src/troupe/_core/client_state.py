"""The state that a router shares with its sessions."""

from dataclasses import dataclass, field

from troupe._core.address import Address
from troupe._core.command_table import CommandTable
from troupe._core.topology import Topology


@dataclass
class ClientState:
    address: Address  # Updated by each successful AUTH and SELECT.
    connect_timeout: float  # In seconds.
    topology: Topology = field(default_factory=Topology)
    command_table: CommandTable = field(default_factory=CommandTable)
    is_closed: bool = False
