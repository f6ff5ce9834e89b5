//! The heap through its public interface, with objects of a toy layout and no Java.

mod against_model;
mod graph;
mod large;
mod limits;
mod mutator;
mod objects;
mod threads;
mod verifier;
