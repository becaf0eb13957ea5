# distutils: language = c++
"""Shrinks a Rips filtration to its few critical cells, by discrete Morse theory.

Edges enter one at a time, and an edge's number is its place in that order. An edge uv brings with it one
simplex for each clique of its link: the vertices already joined to both u and v. Most links are cones, or
nearly so, and their simplices cancel in pairs without changing the homology:

- uv cancels the triangle on one vertex of the link, its apex. With an empty link, uv is critical.
- A triangle uvx cancels the tetrahedron uvxp, where x's parent p is the apex if they are joined. Otherwise x
  is a stray: its parent is a neighbour in the link, and without one uvx is critical.
- Each further group of a stray's neighbours that is not joined to the first gives a critical tetrahedron.

Of some 2500 simplices for each water about six remain, and the others are never listed.
"""
import numpy as np

from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport fill
from libcpp.queue cimport priority_queue
from libcpp.vector cimport vector

cdef enum:
    NONE = -1


cdef struct Arc:
    int vertex
    int edge


cdef struct Link:
    # A vertex's neighbours are numbered from 0, nearest first; between[a * stride + b] is the edge ab.
    const Arc* arcs
    const int* between
    Py_ssize_t stride
    int edge


cdef class Filtration:
    """The cliques of a graph whose edges, given by their `ends`, enter in order."""
    cdef const int[:, ::1] ends
    cdef vector[Py_ssize_t] start
    cdef vector[Arc] arcs  # of each vertex, from start[vertex], in the order of entry
    cdef int[::1] apex
    cdef const int[:, ::1] strays  # rows of edge, vertex and parent, with each edge's rows together
    cdef vector[int] first_stray

    def __init__(self, int vertices, const int[:, ::1] ends):
        cdef int edge, side, vertex
        self.ends = ends
        self.apex = np.empty(ends.shape[0], np.intc)
        self.start.resize(vertices + 2)
        self.arcs.resize(2 * ends.shape[0])
        with nogil:
            for edge in range(ends.shape[0]):
                for side in range(2):
                    self.start[ends[edge, side] + 2] += 1
            for vertex in range(vertices):
                self.start[vertex + 2] += self.start[vertex + 1]
            for edge in range(ends.shape[0]):
                for side in range(2):
                    vertex = ends[edge, side]
                    self.arcs[self.start[vertex + 1]] = Arc(ends[edge, 1 - side], edge)
                    self.start[vertex + 1] += 1

    def match(self, int first, int last):
        """Pair off the simplices of the edges whose lower end is one of the vertices first to last.

        Returns the critical edges, the strays, and the critical tetrahedra as rows of edge and two vertices.
        """
        cdef vector[int] critical, strays, tetrahedra, between, members, spare
        cdef vector[int] place = vector[int](self.start.size(), NONE)
        cdef int vertex, k, degree, count
        cdef Link link
        with nogil:
            for vertex in range(first, last):
                degree = self.start[vertex + 1] - self.start[vertex]
                link.arcs, link.stride = self.arcs.data() + self.start[vertex], degree + 1
                between.resize(link.stride * link.stride)
                members.resize(degree)
                spare.resize(degree)
                fill(between.begin(), between.end(), INT_MAX)
                link.between = between.data() + 1
                self.tabulate(link.arcs, degree, place.data(), between.data() + 1)
                for k in range(degree):
                    if link.arcs[k].vertex < vertex:
                        continue
                    link.edge = link.arcs[k].edge
                    count = list_link(&link, k, members.data())
                    if count == 0:
                        self.apex[link.edge] = NONE
                        critical.push_back(link.edge)
                    else:
                        self.apex[link.edge] = match_link(
                            &link, k, members.data(), count, spare.data(), strays, tetrahedra
                        )
        return as_array(critical), as_array(strays).reshape(-1, 3), as_array(tetrahedra).reshape(-1, 3)

    cdef void tabulate(self, const Arc* arcs, int degree, int* place, int* between) noexcept nogil:
        """List the edges among a vertex's neighbours. Those that lead elsewhere land in column NONE."""
        cdef const Arc* arc
        cdef const Arc* end
        cdef int* row
        cdef int k, a, b, c, d
        for k in range(degree):
            place[arcs[k].vertex] = k
        for k in range(degree):
            row = between + k * <Py_ssize_t> (degree + 1)
            arc = self.arcs.data() + self.start[arcs[k].vertex]
            end = self.arcs.data() + self.start[arcs[k].vertex + 1]
            while end - arc >= 4:  # reading four places first keeps the loads from waiting on the stores
                a, b = place[arc[0].vertex], place[arc[1].vertex]
                c, d = place[arc[2].vertex], place[arc[3].vertex]
                row[a], row[b], row[c], row[d] = arc[0].edge, arc[1].edge, arc[2].edge, arc[3].edge
                arc += 4
            while arc != end:
                row[place[arc.vertex]] = arc.edge
                arc += 1
            row[k] = NONE
        for k in range(degree):
            place[arcs[k].vertex] = NONE

    def keep_strays(self, const int[:, ::1] strays):
        """Take the strays of all vertices, which the boundaries need."""
        cdef int row
        self.strays = strays
        self.first_stray.assign(self.ends.shape[0], strays.shape[0])
        for row in range(strays.shape[0] - 1, -1, -1):
            self.first_stray[strays[row, 0]] = row

    def triangle_boundaries(self, const int[:, ::1] triangles):
        """For rows of edge and vertex: how many critical edges bound each, and those edges."""
        cdef vector[int] counts, faces
        cdef priority_queue[int64_t] chain
        cdef Py_ssize_t k, before
        cdef int edge
        with nogil:
            for k in range(triangles.shape[0]):
                before = faces.size()
                chain.push(triangles[k, 0])
                self.push_sides(chain, triangles[k, 0], triangles[k, 1])
                while (edge := pop_uncancelled(chain)) != NONE:
                    if self.apex[edge] == NONE:
                        faces.push_back(edge)
                    else:
                        self.push_sides(chain, edge, self.apex[edge])
                counts.push_back(faces.size() - before)
        return as_array(counts), as_array(faces)

    def tetrahedron_boundaries(self, const int[:, ::1] tetrahedra):
        """How many critical triangles bound each tetrahedron, and those triangles' rows among the strays."""
        cdef vector[int] counts, faces
        cdef priority_queue[int64_t] chain
        cdef Py_ssize_t k, before
        cdef int64_t triangle
        cdef int edge, vertex, parent, row
        with nogil:
            for k in range(tetrahedra.shape[0]):
                before = faces.size()
                chain.push(triangle_key(tetrahedra[k, 0], tetrahedra[k, 1]))
                self.push_faces(chain, tetrahedra[k, 0], tetrahedra[k, 1], tetrahedra[k, 2])
                while (triangle := pop_uncancelled(chain)) != NONE:
                    edge, vertex = triangle >> 32, triangle & INT_MAX
                    row = self.stray_row(edge, vertex)
                    parent = self.apex[edge] if row == NONE else self.strays[row, 2]
                    if parent == NONE:
                        faces.push_back(row)
                    elif parent != vertex:
                        self.push_faces(chain, edge, vertex, parent)
                counts.push_back(faces.size() - before)
        return as_array(counts), as_array(faces)

    cdef inline int stray_row(self, int edge, int vertex) noexcept nogil:
        cdef int row = self.first_stray[edge]
        while row < self.strays.shape[0] and self.strays[row, 0] == edge:
            if self.strays[row, 1] == vertex:
                return row
            row += 1
        return NONE

    cdef inline int edge_between(self, int a, int b) noexcept nogil:
        cdef const Arc* arc = self.arcs.data() + self.start[a]
        while arc.vertex != b:
            arc += 1
        return arc.edge

    cdef inline int push_sides(self, priority_queue[int64_t]& chain, int edge, int vertex) except -1 nogil:
        """Add the other two sides of the triangle on `edge` and `vertex`."""
        chain.push(self.edge_between(vertex, self.ends[edge, 0]))
        chain.push(self.edge_between(vertex, self.ends[edge, 1]))
        return 0

    cdef inline int push_faces(self, priority_queue[int64_t]& chain, int edge, int x, int p) except -1 nogil:
        """Add the faces of the tetrahedron on `edge`, x and p, but for the one on `edge` and x."""
        cdef int xp = self.edge_between(p, x), side, end
        for side in range(2):
            end = self.ends[edge, side]
            chain.push(max(
                triangle_key(xp, end),
                triangle_key(self.edge_between(x, end), p),
                triangle_key(self.edge_between(p, end), x),
            ))
        if p != self.apex[edge]:
            chain.push(triangle_key(edge, p))
        return 0


cdef inline int64_t triangle_key(int last_edge, int opposite_vertex) noexcept nogil:
    return (<int64_t> last_edge << 32) | opposite_vertex


cdef inline int64_t pop_uncancelled(priority_queue[int64_t]& chain) noexcept nogil:
    """Take the latest simplex that the chain holds an odd number of times."""
    cdef int64_t top
    while not chain.empty():
        top = chain.top()
        chain.pop()
        if chain.empty() or chain.top() != top:
            return top
        chain.pop()
    return NONE


cdef inline int list_link(const Link* link, int far_end, int* members) noexcept nogil:
    cdef const int* row = link.between + far_end * link.stride
    cdef int count = 0, edge = link.edge, k
    for k in range(far_end):
        members[count] = k
        count += row[k] < edge
    return count


cdef inline int move_joined_forward(const Link* link, int to, int* members, int count) noexcept nogil:
    """Put first the members that are joined to `to`, or are it, and return their number."""
    cdef const int* row = link.between + to * link.stride
    cdef int joined = 0, edge = link.edge, k, member
    for k in range(count):
        member = members[k]
        members[k] = members[joined]
        members[joined] = member
        joined += row[member] < edge
    return joined


cdef inline int most_central(const Link* link, int far_end, const int* members, int count) noexcept nogil:
    """The member nearest to both ends of the edge, which is joined to most of the others."""
    cdef const int* row = link.between + far_end * link.stride
    cdef int64_t best = (<int64_t> INT_MAX) << 32
    cdef int k
    for k in range(count):
        best = min(best, (<int64_t> (row[members[k]] + link.arcs[members[k]].edge) << 32) | members[k])
    return best & INT_MAX


cdef int match_link(
    const Link* link, int far_end, int* members, int count, int* near,
    vector[int]& strays, vector[int]& tetrahedra,
) except -1 nogil:
    """Start from the cone on the apex, add the strays one by one, and return the apex."""
    cdef int apex = most_central(link, far_end, members, count)
    cdef int added, stray, joined, reached, expanded, parent
    for added in range(move_joined_forward(link, apex, members, count), count):
        stray = members[added]
        memcpy(near, members, added * sizeof(int))
        joined = move_joined_forward(link, stray, near, added)
        if joined == 0:
            append_row(strays, link.edge, link.arcs[stray].vertex, NONE)
        reached = 0
        while reached < joined:
            parent = most_central(link, far_end, near + reached, joined - reached)
            append_row(
                tetrahedra if reached else strays,
                link.edge, link.arcs[stray].vertex, link.arcs[parent].vertex,
            )
            expanded = reached
            reached += move_joined_forward(link, parent, near + reached, joined - reached)
            while expanded < reached < joined:
                reached += move_joined_forward(link, near[expanded], near + reached, joined - reached)
                expanded += 1
    return link.arcs[apex].vertex


cdef inline int append_row(vector[int]& rows, int a, int b, int c) except -1 nogil:
    rows.push_back(a)
    rows.push_back(b)
    rows.push_back(c)
    return 0


cdef as_array(vector[int]& values):
    return np.array(<int[:values.size()]> values.data()) if values.size() else np.empty(0, np.intc)
