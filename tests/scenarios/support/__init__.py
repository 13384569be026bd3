"""Test servers, a fault-injecting proxy, and the client drivers."""
