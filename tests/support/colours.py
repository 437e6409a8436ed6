"""How colours look with and without colour blindness. Colours are three numbers from 0 to 1."""

import itertools

import numpy

# Normal sight, and full protanopia, deuteranopia and tritanopia after Machado, Oliveira and Fernandes (2009).
SIGHTS = numpy.array(
    [
        numpy.eye(3),
        [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
        [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
        [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
    ]
)
TO_XYZ = numpy.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def linear(colour):
    parts = numpy.array(colour)
    return numpy.where(parts < 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)


def contrast(one, other):
    """As WCAG defines it."""
    darker, lighter = sorted(TO_XYZ[1] @ linear(colour) + 0.05 for colour in (one, other))
    return lighter / darker


def least_difference(colours):
    """In CIELAB, between any two of them under any sight."""

    def in_lab(colour):
        relative = (SIGHTS @ linear(colour)).clip(0, 1) @ TO_XYZ.T / TO_XYZ.sum(axis=1)
        x, y, z = numpy.where(relative > 0.008856, numpy.cbrt(relative), 7.787 * relative + 16 / 116).T
        return numpy.array([116 * y, 500 * (x - y), 200 * (y - z)])

    return min(
        numpy.linalg.norm(one - other, axis=0).min() for one, other in itertools.combinations(map(in_lab, colours), 2)
    )
