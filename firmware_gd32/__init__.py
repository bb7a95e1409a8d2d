"""The MCU firmware and its protocol, installed as `station_firmware` for the simulator."""
