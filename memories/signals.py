from django.dispatch import Signal

erasing = Signal()
"""Sent with `memory` inside a purge's transaction, for apps that hold a copy of its text.

A receiver returns notices of the copies that it cannot reach.
"""
